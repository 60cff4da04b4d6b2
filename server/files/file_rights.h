#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/system/descriptor.h"

namespace stackwire {

/// The credentials that decide which files a process can read. By default they belong to no user
/// and no group, and so read only what everyone can.
struct FileRights {
  std::optional<uid_t> user;
  std::vector<gid_t> groups;
  /// CAP_DAC_READ_SEARCH or CAP_DAC_OVERRIDE.
  bool reads_everything = false;

  /// The rights of this process, which the kernel enforces by itself.
  static FileRights own() { return {.reads_everything = true}; }

  [[nodiscard]] bool is_privileged() const { return reads_everything || user == uid_t{0}; }
  bool operator==(const FileRights&) const = default;
};

struct OpenedFile {
  /// If the file is not open, `error` has the `errno`. It is EINVAL for anything but a regular
  /// file.
  Descriptor file;
  int error = 0;
  struct stat status{};
  /// The path from the root, with its symbolic links resolved.
  std::string real_path;

  explicit operator bool() const { return static_cast<bool>(file); }
  /// A path that refers to this exact file for as long as it is open.
  [[nodiscard]] std::string descriptor_path() const;
};

enum class LastLink : std::uint8_t { follow, refuse };

/// Opens a regular file for reading, if a process with these rights and this root directory could.
/// A refused symbolic link gives ELOOP.
///
/// The permissions and ACLs are checked here, on the descriptor of each step, so nothing can be
/// swapped between the check and the use. Switching the thread's user instead would take CAP_SETUID
/// and CAP_SETGID, which a sandboxed stackwire does not have.
OpenedFile open_with_rights(const FileRights& rights, const std::string& root,
                            const std::string& path, LastLink last_link = LastLink::follow);

}  // namespace stackwire
