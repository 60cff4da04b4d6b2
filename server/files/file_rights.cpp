#include "server/files/file_rights.h"

#include <endian.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/statfs.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

namespace stackwire {
namespace {

constexpr int kMaxSymbolicLinks = 40;  // The kernel's limit.
constexpr std::size_t kMaxPathDepth = 256;

/// One component of a path. It is opened with O_PATH, which has no side effects on a device.
struct PathStep {
  PathStep(Descriptor opened, std::string path)
      : file(std::move(opened)), real_path(std::move(path)) {
    if (file && fstat(file.get(), &status) != 0) file = {};
  }

  Descriptor file;
  std::string real_path;
  struct stat status{};
};

/// Empty if the file has no ACL.
std::vector<posix_acl_xattr_entry> acl_of(const Descriptor& file) {
  constexpr const char* kName = "system.posix_acl_access";
  constexpr ssize_t kHeaderBytes = sizeof(posix_acl_xattr_header);
  const std::string path = path_of_descriptor(file.get());
  if (getxattr(path.c_str(), kName, nullptr, 0) <= kHeaderBytes) return {};
  std::string bytes(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(path.c_str(), kName, bytes.data(), bytes.size());
  if (size <= kHeaderBytes) return {};
  std::vector<posix_acl_xattr_entry> entries((size - kHeaderBytes) / sizeof(posix_acl_xattr_entry));
  std::memcpy(entries.data(), bytes.data() + kHeaderBytes, entries.size() * sizeof entries[0]);
  return entries;
}

/// The "access check algorithm" of acl(5). `wanted` is ACL_READ or ACL_EXECUTE.
bool permits(const FileRights& rights, const PathStep& step, unsigned wanted) {
  if (rights.reads_everything) return true;
  const mode_t mode = step.status.st_mode;
  if (rights.user == step.status.st_uid) return (mode >> 6 & wanted) != 0;
  // If the file has an ACL, the group bits of its mode are the mask.
  const bool mask_permits = (mode >> 3 & wanted) != 0;
  const auto is_member = [&](gid_t group) { return std::ranges::count(rights.groups, group) > 0; };
  const std::vector<posix_acl_xattr_entry> acl = acl_of(step.file);
  if (acl.empty() && is_member(step.status.st_gid)) return mask_permits;
  bool is_in_a_group = false;
  // The entries of users come before those of groups.
  for (const posix_acl_xattr_entry& entry : acl) {
    const unsigned tag = le16toh(entry.e_tag);
    const bool grants = mask_permits && (le16toh(entry.e_perm) & wanted) != 0;
    if (tag == ACL_USER && rights.user == le32toh(entry.e_id)) return grants;
    if ((tag == ACL_GROUP_OBJ && is_member(step.status.st_gid)) ||
        (tag == ACL_GROUP && is_member(le32toh(entry.e_id)))) {
      if (grants) return true;
      is_in_a_group = true;
    }
  }
  return !is_in_a_group && (mode & wanted) != 0;
}

/// Whether the kernel generates the file. The content of such a file depends on who reads it,
/// regardless of its mode.
bool is_made_by_kernel(const Descriptor& file) {
  struct statfs system{};
  return fstatfs(file.get(), &system) != 0 || system.f_type == PROC_SUPER_MAGIC ||
         system.f_type == SYSFS_MAGIC;
}

OpenedFile open_last_step(const FileRights& rights, const PathStep& step) {
  if (!S_ISREG(step.status.st_mode) || is_made_by_kernel(step.file)) return {.error = EINVAL};
  if (!permits(rights, step, ACL_READ)) return {.error = EACCES};
  Descriptor file(
      open(path_of_descriptor(step.file.get()).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) return {.error = errno};
  return {std::move(file), 0, step.status, step.real_path};
}

}  // namespace

std::string OpenedFile::descriptor_path() const { return path_of_descriptor(file.get()); }

OpenedFile open_with_rights(const FileRights& rights, const std::string& root,
                            const std::string& path, LastLink last_link) {
  std::vector<PathStep> steps;
  steps.emplace_back(Descriptor(open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)), "");
  if (!steps.back().file) return {.error = ENOENT};
  int links = 0;
  for (std::string rest = path; !rest.empty();) {
    const std::string name = rest.substr(0, rest.find('/'));
    rest.erase(0, name.size() + 1);
    if (name.empty()) continue;
    const PathStep& folder = steps.back();
    if (!S_ISDIR(folder.status.st_mode)) return {.error = ENOTDIR};
    if (!permits(rights, folder, ACL_EXECUTE)) return {.error = EACCES};
    if (name == ".." && steps.size() > 1) steps.pop_back();
    if (name == "." || name == "..") continue;

    Descriptor entry(openat(folder.file.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (!entry) return {.error = errno};
    PathStep next(std::move(entry), folder.real_path + '/' + name);
    if (!S_ISLNK(next.status.st_mode)) {
      if (steps.size() > kMaxPathDepth) return {.error = ENAMETOOLONG};
      steps.push_back(std::move(next));
      continue;
    }
    if (++links > kMaxSymbolicLinks || (rest.empty() && last_link == LastLink::refuse))
      return {.error = ELOOP};
    // A link is resolved by its text, so a magic link in /proc cannot bypass a folder's
    // permissions.
    std::array<char, PATH_MAX> target;
    const ssize_t size = readlinkat(next.file.get(), "", target.data(), target.size());
    if (size <= 0) return {.error = ENOENT};
    if (target[0] == '/') steps.erase(steps.begin() + 1, steps.end());
    rest.insert(0, std::string(target.data(), size) + '/');
  }
  return open_last_step(rights, steps.back());
}

}  // namespace stackwire
