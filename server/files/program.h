#pragma once

#include <chrono>
#include <string>

#include "server/files/file_rights.h"

namespace stackwire {

/// A sampled process, as far as it matters for the files that are read on its behalf. A program
/// chooses the paths in its debug information and its scripts, so it must not get at a file through
/// stackwire that it could not read itself.
struct Program {
  /// 0 if the process is not known.
  int pid = 0;
  /// As in `procfs::Status`.
  std::uint64_t start_ticks = 0;
  FileRights rights;
  /// Whether it may see other files than this process, as in a container or a chroot.
  bool has_own_root = false;
  bool is_gone = false;

  /// The process as it is now, or as it was when it was last asked for. Once it has been seen
  /// without privileges, it never gains them, as by running a set-user-ID program. Thread-safe.
  static Program of_process(int pid);
  /// A program of which only the user is known.
  static Program of_user(uid_t user);
  /// A program of which nothing is known. A stackwire with privileges gives it none of its rights.
  static Program unknown();

  /// When it started. For an unknown process, that is when stackwire did.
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
