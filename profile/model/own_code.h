#pragma once

#include <span>

#include "profile/model/profile.h"

/// Tells the program's own code from that of the system, its runtime and its installed packages.
/// Every lock and every read ends in the same few of those, so they do not say which wait this is.
namespace stackwire {

bool is_own_code(const Function& function);

/// Which functions are the program's own, by `FunctionId`. It is stricter than `is_own_code`, since
/// it also knows the profile's binaries. If there are `folders`, only the code under them is own.
std::vector<bool> own_functions(const ProfileData& profile,
                                std::span<const std::string> folders = {});

/// The frame that best names the place of a stack.
struct OwnFrame {
  /// The stack from that frame outwards.
  StackId stack = StackId::idle;
  /// False if the stack has none of the program's own code, and a library's frame stands for it.
  bool is_own = false;
};

/// Prefers a script's function to the machine code that runs it, and the program's to a library's.
/// `stack` must not be idle.
OwnFrame own_frame(const ProfileData& profile, StackId stack);

}  // namespace stackwire
