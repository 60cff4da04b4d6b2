#pragma once

#include "profile/runtimes/cpython/objects.h"

/// The variables of a frame whose thread is stopped, or whose coroutine is suspended.
namespace stackwire::runtimes::cpython {

/// A frame has its variables first, the arguments among them, and then its stack of values.
inline std::uint64_t slot_of(const Objects& objects, std::uint64_t frame, std::uint64_t index) {
  // From 3.14 a slot's low bits are tags for reference counting.
  return objects.word(frame + objects.layout().frame.localsplus + 8 * index) & ~std::uint64_t{7};
}

/// Returns a variable's value. Unlike `slot_of`, it looks into the cell that a closure shares.
std::uint64_t variable_of(const Objects& objects, std::uint64_t frame, std::uint64_t index);

/// Returns how many of a frame's slots have names.
std::uint64_t variable_count(const Objects& objects, std::uint64_t frame);

/// Returns how the code of a frame would refer to an object, such as "ledger" or "self.lock". The
/// result is empty if it is no variable, global or attribute of a variable.
std::string name_in_frame(const Objects& objects, std::uint64_t frame, std::uint64_t object);

}  // namespace stackwire::runtimes::cpython
