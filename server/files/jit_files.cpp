#include "server/files/jit_files.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>

#include "server/files/lazy_file.h"
#include "server/system/procfs.h"
#include "server/system/users.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kJitFileIgnored{"jit_file_ignored", "{} was ignored, because {}."};

/// The conditions under which a JIT file is accepted as belonging to a process.
struct JitFileRules {
  FileRights rights;
  /// The allowed owners. Root is allowed too, because tools such as perf-map-agent write maps for
  /// any process.
  std::vector<std::optional<uid_t>> owners;
  std::optional<std::chrono::system_clock::time_point> not_before;
  LazyFile::Reached reached = LazyFile::Reached::by_path;
};

/// Returns why the file is rejected, or an empty string if it belongs to the process.
std::string rejection_reason(const OpenedFile& opened, const JitFileRules& rules) {
  if (opened.error == ELOOP) return "it is a symbolic link";
  if (opened.error == EACCES) return "the process or stackwire has no permission to read it";
  if (opened.error == EINVAL) return "it is not a regular file";
  if (!opened) return std::generic_category().message(opened.error);
  const uid_t owner = opened.status.st_uid;
  if (owner != 0 && std::ranges::count(rules.owners, owner) == 0)
    return fmt::format("it is owned by another user, {}", user_text(owner));
  // Some file systems keep whole seconds only, so one second is allowed for.
  if (rules.not_before &&
      opened.status.st_mtime < std::chrono::system_clock::to_time_t(*rules.not_before) - 1)
    return "it is older than the process, so an earlier process with that pid left it";
  return {};
}

native::JitFile open_jit_file(const std::string& root, const std::string& path,
                              const JitFileRules& rules) {
  // Most processes have no such file, and this check runs many times a second, so it must be cheap.
  if (struct stat status{}; lstat((root + path).c_str(), &status) != 0) return {};
  OpenedFile opened = open_with_rights(rules.rights, root, path, LastLink::refuse);
  if (opened.error == ENOENT) return {};
  if (const std::string reason = rejection_reason(opened, rules); !reason.empty()) {
    return {.why_ignored = kJitFileIgnored(path, reason)};
  }
  std::unique_ptr<LazyFile> file = LazyFile::open(std::move(opened), root + path, rules.reached);
  if (file) file->allow_growth();
  return {std::move(file)};
}

/// `path` is as the process sees it, and `path_here` as stackwire does.
native::JitFile open_live_jit_file(const Program& program, const std::string& path,
                                   const std::string& path_here, bool may_be_older) {
  JitFileRules rules{program.rights, {program.rights.user.value_or(geteuid())}};
  if (!may_be_older) rules.not_before = program.started();
  if (const std::optional<std::string> root = program.root()) {
    native::JitFile file = open_jit_file(*root, path, rules);
    if (file.image || file.why_ignored) return file;
  }
  rules.rights = program.rights_here();
  return open_jit_file("/", path_here, rules);
}

}  // namespace

native::JitFile open_live_jit_map(const Program& program) {
  const auto map_of = [](int pid) { return fmt::format("/tmp/perf-{}.map", pid); };
  const std::string path = map_of(procfs::inner_pid(program.pid));
  return open_live_jit_file(program, path, program.has_own_root ? map_of(program.pid) : path,
                            /*may_be_older=*/false);
}

native::JitFile open_live_jit_dump(const Program& program, const std::string& path) {
  // A forked child has inherited its parent's dump, which was written before the child started.
  const bool is_inherited =
      !path.ends_with(fmt::format("/jit-{}.dump", procfs::inner_pid(program.pid)));
  return open_live_jit_file(program, path, path, is_inherited);
}

native::JitFile open_recorded_jit_file(int pid, const std::string& path) {
  return open_jit_file("/", path,
                       {.rights = FileRights::own(),
                        .owners = {geteuid(), sudo_user(), procfs::status_number(pid, "Uid")},
                        .reached = LazyFile::Reached::for_recorded_process});
}

}  // namespace stackwire
