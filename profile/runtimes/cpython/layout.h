#pragma once

#include <cstdint>
#include <optional>

namespace stackwire::runtimes::cpython {

/// Where one minor version of a 64-bit CPython keeps what the reader needs. Each member is named
/// after a field in that version's Include/ folder and holds its `offsetof`.
struct PythonLayout {
  int minor = 0;
  /// The thread id in glibc's `struct pthread`. It depends on the CPU, and `layout_of` leaves it 0.
  std::uint32_t glibc_tid = 0;

  /// `_PyRuntimeState`
  struct {
    std::uint32_t interpreters_head = 0;
  } runtime;

  /// `PyInterpreterState`
  struct {
    std::uint32_t next = 0;
    std::uint32_t threads_head = 0;
  } interpreter;

  /// `PyThreadState`
  struct {
    std::uint32_t prev = 0;
    std::uint32_t next = 0;
    std::uint32_t interp = 0;
    /// In 3.11 and 3.12, `cframe` takes its place.
    std::uint32_t current_frame = 0;
    std::uint32_t cframe = 0;
    /// A `pthread_t`.
    std::uint32_t thread_id = 0;
    /// The kernel's id, from 3.11.
    std::uint32_t native_thread_id = 0;
    std::uint32_t id = 0;
  } thread;

  /// `_PyCFrame`, in 3.11 and 3.12
  struct {
    std::uint32_t current_frame = 0;
    std::uint32_t previous = 0;
  } cframe;

  /// `_PyInterpreterFrame`, and before 3.11 `PyFrameObject`
  struct {
    std::uint32_t previous = 0;
    std::uint32_t executable = 0;
    std::uint32_t globals = 0;
    /// Before 3.11 it is `f_lasti`, an index and no pointer.
    std::uint32_t instr_ptr = 0;
    /// Only 3.11 has it.
    std::uint32_t is_entry = 0;
    /// It is read from 3.12.
    std::uint32_t owner = 0;
    std::uint32_t localsplus = 0;
    /// Which copy of the bytecode it runs, if the code has `tlbc`.
    std::uint32_t tlbc_index = 0;
  } frame;

  /// `PyCodeObject`
  struct {
    std::uint32_t filename = 0;
    /// Before 3.11 it is `co_name`.
    std::uint32_t qualname = 0;
    std::uint32_t firstlineno = 0;
    std::uint32_t linetable = 0;
    /// The bytecode, from 3.11.
    std::uint32_t code_adaptive = 0;
    /// The threads' own copies of the bytecode, in a free-threaded build from 3.14.
    std::uint32_t tlbc = 0;
    std::uint32_t flags = 0;
    /// Before 3.11 it is `co_varnames`.
    std::uint32_t localsplusnames = 0;
  } code;

  /// `PyGenObject`, whose layout coroutines and asynchronous generators share
  struct {
    /// The frame itself, and before 3.11 a pointer to it.
    std::uint32_t frame = 0;
    /// From 3.11.
    std::uint32_t frame_state = 0;
  } generator;

  /// `PyObject`
  struct {
    std::uint32_t type = 0;
    /// The size of this header. The fields of strings, bytes and dictionaries follow it.
    std::uint32_t size = 0;
    /// Where an instance has its dictionary from 3.11, which is before the header.
    std::int32_t managed_dict = 0;
  } object;

  /// `PyASCIIObject`
  struct {
    /// The position of the bit field `kind` in `state`. `compact` and `ascii` follow it.
    std::uint32_t kind_bit = 0;
    /// The sizes of this struct and of `PyCompactUnicodeObject`, which the characters follow.
    std::uint32_t ascii_size = 0;
    std::uint32_t compact_size = 0;
  } text;

  /// `PyHeapTypeObject`
  struct {
    std::uint32_t dictoffset = 0;
    /// The names of the attributes of the class's instances.
    std::uint32_t cached_keys = 0;
  } type;
};

inline constexpr int kOldestMinor = 9;
inline constexpr int kNewestMinor = 15;

/// Returns nothing for a version that is not supported.
std::optional<PythonLayout> layout_of(int minor, bool is_free_threaded);

}  // namespace stackwire::runtimes::cpython
