#pragma once

#include <cstdint>

/// What the descriptors of a traced thread are open on.
namespace stackwire::native::tracer {

enum class FileKind : std::uint8_t {
  other,
  regular,
  pipe,
  terminal,
  /// A socket that carries a stream of bytes.
  stream_socket,
  /// A socket that keeps the boundaries of messages, or whose protocol is not known.
  other_socket,
  /// /dev/zero, /dev/urandom and the like, which transfer any amount without waiting.
  endless_device,
};

FileKind file_kind(int tid, std::uint64_t descriptor);
/// Like `file_kind`, but a pipe, terminal or socket with O_NONBLOCK counts as `other`.
FileKind blocking_file_kind(int tid, std::uint64_t descriptor);

inline bool is_socket(FileKind kind) {
  return kind == FileKind::stream_socket || kind == FileKind::other_socket;
}

/// Whether an io_uring is known to have fewer than `wanted` completions, with no timeout among
/// them. A timeout ends a wait however few there are.
bool lacks_completions(int tid, std::uint64_t ring, std::uint32_t wanted);

}  // namespace stackwire::native::tracer
