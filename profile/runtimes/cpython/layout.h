#pragma once

#include <cstdint>
#include <optional>

namespace stackwire::runtimes::cpython {

/// Where one minor version of a 64-bit CPython keeps what the reader needs. Each figure is an
/// `offsetof` in that version's Include/ folder, and 0 stands for a field that it does not have.
struct PythonLayout {
  int minor = 0;
  /// In `_PyRuntimeState` and `PyInterpreterState`.
  std::uint32_t first_interpreter = 0, next_interpreter = 0, first_thread = 0;
  /// In `PyThreadState`. Before 3.11 the id is a `pthread_t`. In 3.11 and 3.12, `frame` is the
  /// thread's `cframe`.
  std::uint32_t thread_id = 0, frame = 0;
  /// In a frame. `entry_mark` is `is_entry` in 3.11, and `owner` later.
  std::uint32_t previous = 0, code = 0, instruction = 0, entry_mark = 0, locals = 0;
  /// In `PyCodeObject`. `name` is the qualified one from 3.11.
  std::uint32_t file = 0, name = 0, first_line = 0, line_table = 0, bytecode = 0;
  /// `ht_cached_keys`, where a class has the names of its instances' attributes.
  std::uint32_t attribute_names = 0;
};

/// These are the same in all of them.
inline constexpr std::uint32_t kTypeOfObject = 8;
inline constexpr std::uint32_t kNextThread = 8;
inline constexpr std::uint32_t kInterpreterOfThread = 16;

inline constexpr int kOldestMinor = 9;
inline constexpr int kNewestMinor = 15;

std::optional<PythonLayout> layout_of(int minor);

}  // namespace stackwire::runtimes::cpython
