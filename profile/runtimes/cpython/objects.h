#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "profile/native/machine/process_memory.h"
#include "profile/runtimes/cpython/layout.h"

namespace stackwire::runtimes::cpython {

/// Reads the objects and the thread states of one Python process. Thread-safe.
class Objects {
 public:
  Objects(std::shared_ptr<const native::ProcessMemory> memory, const PythonLayout& layout)
      : memory_(std::move(memory)), layout_(layout) {}

  [[nodiscard]] const PythonLayout& layout() const { return layout_; }
  [[nodiscard]] const native::ProcessMemory& memory() const { return *memory_; }

  /// 0 if it is not mapped.
  [[nodiscard]] std::uint64_t word(std::uint64_t address) const {
    return memory_->value<std::uint64_t>(address).value_or(0);
  }

  /// The content of a `str` as UTF-8. A path gets back the bytes that were not UTF-8.
  [[nodiscard]] std::optional<std::string> text(std::uint64_t object) const;
  /// The content of a `bytes`.
  [[nodiscard]] std::optional<std::string> bytes(std::uint64_t object) const;

  /// The value of an attribute of an instance of a class written in Python, or 0.
  [[nodiscard]] std::uint64_t attribute(std::uint64_t instance, std::string_view name) const;

  /// The id by which the process knows the thread of a `PyThreadState`, or 0.
  [[nodiscard]] std::int32_t tid_of(std::uint64_t thread_state) const;
  /// The id that the C library has for a `pthread_t`, or 0. Unlike Python's, a fork updates it.
  [[nodiscard]] std::int32_t tid_of_pthread(std::uint64_t pthread) const;

  /// If the futex is one of the GIL's, the state of the thread that has the GIL, or had it last.
  [[nodiscard]] std::optional<std::uint64_t> gil_holder(std::uint64_t futex,
                                                        std::uint64_t interpreter) const;

 private:
  /// `values` is 0 for a table that holds its own.
  [[nodiscard]] std::uint64_t look_up(std::uint64_t keys, std::uint64_t values,
                                      std::string_view name) const;

  std::shared_ptr<const native::ProcessMemory> memory_;
  PythonLayout layout_;
};

}  // namespace stackwire::runtimes::cpython
