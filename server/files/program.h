#pragma once

#include <chrono>
#include <string>

#include "server/files/file_rights.h"

namespace stackwire {

/// The identity and file permissions of a sampled process. A program controls the paths in its
/// debug information and scripts, so stackwire must not read a file for it that it could not read
/// itself.
struct Program {
  /// 0 if the process is not known.
  int pid = 0;
  /// The start time, as in `procfs::Status`.
  std::uint64_t start_ticks = 0;
  FileRights rights;
  /// Whether the process may see a different file system from ours, as in a container or a chroot.
  bool has_own_root = false;
  bool is_gone = false;

  /// The process's current state or, if it has exited, its last known state. Once seen without
  /// privileges, it never gains any, even by running a set-user-ID program. Thread-safe.
  static Program of_process(int pid);
  /// A program of which only the user is known.
  static Program of_user(uid_t user);
  /// A program of which nothing is known. If stackwire has privileges, this program gets none of
  /// them.
  static Program unknown();

  /// When the program started. For an unknown process, this is when stackwire started.
  [[nodiscard]] std::chrono::system_clock::time_point started() const;
  /// Its root directory under /proc, or nothing if that is gone or is the same as ours.
  [[nodiscard]] std::optional<std::string> root() const;
  /// Its rights in our own root directory. The root user of a container has no privilege there.
  [[nodiscard]] FileRights rights_here() const;
  /// Opens a file in its root directory or else in ours, where a container's program may have been
  /// built.
  [[nodiscard]] OpenedFile open(const std::string& path) const;
};

}  // namespace stackwire
