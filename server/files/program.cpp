#include "server/files/program.h"

#include <fmt/core.h>
#include <linux/capability.h>

#include <ctime>
#include <map>

#include "profile/base/mutex.h"
#include "server/system/procfs.h"

namespace stackwire {
namespace {

/// Whether a link in /proc/PID has the same target as ours. Returns nothing if it cannot be
/// followed.
std::optional<bool> shares_link(int pid, std::string_view link) {
  struct stat ours{};
  struct stat theirs{};
  // A kernel that was built without a kind of namespace has no link for it.
  if (stat(fmt::format("/proc/thread-self/{}", link).c_str(), &ours) != 0) return true;
  if (stat(fmt::format("/proc/{}/{}", pid, link).c_str(), &theirs) != 0) return std::nullopt;
  return ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

/// Chooses among the real, effective, saved and file system ids on a line of `status`. A
/// set-user-ID program counts as the user who ran it.
std::uint32_t unprivileged_id(std::string_view ids) {
  const std::uint64_t real = procfs::take_number(ids);
  procfs::take_word(ids);
  procfs::take_word(ids);
  return real != 0 ? real : procfs::take_number(ids);
}

std::uint64_t capabilities_in(std::string_view status, std::string_view set) {
  std::string_view mask = procfs::value_of(status, set);
  return procfs::take_number(mask, 16);
}

std::optional<FileRights> rights_of_process(int pid) {
  const std::string status = procfs::read(pid, "status").value_or("");
  if (procfs::value_of(status, "Gid").empty()) return std::nullopt;
  FileRights rights{.user = unprivileged_id(procfs::value_of(status, "Uid")),
                    .groups = {unprivileged_id(procfs::value_of(status, "Gid"))}};
  std::string_view groups = procfs::value_of(status, "Groups");
  while (groups.find_first_not_of(' ') != std::string_view::npos)
    rights.groups.push_back(procfs::take_number(groups));
  // Capabilities count only in some cases: those from an executable do not belong to its user, and
  // anyone can get them all in a new user namespace.
  constexpr std::uint64_t kReading = 1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH;
  const std::uint64_t held = capabilities_in(status, rights.user == 0U ? "CapEff" : "CapAmb");
  rights.reads_everything = (held & kReading) != 0 && shares_link(pid, "ns/user") == true;
  return rights;
}

bool has_privileges() {
  return geteuid() == 0 ||
         capabilities_in(procfs::read(getpid(), "status").value_or(""), "CapEff") != 0;
}

/// Remembers each process's credentials, because a process often exits before its last samples are
/// symbolized.
class SeenPrograms {
 public:
  std::optional<Program> find(int pid) {
    const MutexLock lock(mutex_);
    for (const std::map<int, Program>* programs : {&recent_, &older_}) {
      if (const auto found = programs->find(pid); found != programs->end()) return found->second;
    }
    return std::nullopt;
  }

  void keep(const Program& program) {
    constexpr std::size_t kMaxRecent = 8192;
    const MutexLock lock(mutex_);
    if (recent_.size() >= kMaxRecent) older_ = std::exchange(recent_, {});
    recent_[program.pid] = program;
  }

 private:
  Mutex mutex_;
  std::map<int, Program> recent_ STACKWIRE_GUARDED_BY(mutex_);
  std::map<int, Program> older_ STACKWIRE_GUARDED_BY(mutex_);
};

}  // namespace

Program Program::of_process(int pid) {
  // Never destroyed, because an embedded server may still be sampling while its program exits.
  static SeenPrograms& seen = *new SeenPrograms;
  std::optional<Program> before = seen.find(pid);
  std::optional<FileRights> rights = rights_of_process(pid);
  const std::optional<procfs::Status> status = procfs::status(pid, pid);
  if (!rights || !status) {
    Program last = before ? std::move(*before) : unknown();
    last.pid = pid;
    last.is_gone = true;
    return last;
  }
  if (before && before->start_ticks != status->start_time) before.reset();
  // With the same credentials the kernel's own check is right, also for rules that only it knows.
  if (!has_privileges() && rights == rights_of_process(getpid())) rights = FileRights::own();
  if (before && rights->is_privileged() && !before->rights.is_privileged()) rights = before->rights;

  Program now{.pid = pid, .start_ticks = status->start_time, .rights = std::move(*rights)};
  const std::optional<bool> shares_mounts = shares_link(pid, "ns/mnt");
  const std::optional<bool> shares_root = shares_link(pid, "root");
  // A zombie has neither link.
  now.has_own_root = shares_mounts && shares_root ? !*shares_mounts || !*shares_root
                                                  : before && before->has_own_root;
  seen.keep(now);
  return now;
}

Program Program::of_user(uid_t user) {
  const bool is_ours = user == geteuid() && (user == 0 || !has_privileges());
  return {.rights = is_ours ? FileRights::own() : FileRights{.user = user}};
}

Program Program::unknown() {
  return {.rights = has_privileges() ? FileRights{} : FileRights::own()};
}

std::chrono::system_clock::time_point Program::started() const {
  const std::uint64_t ticks =
      start_ticks != 0 ? start_ticks
                       : procfs::status(getpid(), getpid()).value_or(procfs::Status{}).start_time;
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  const Duration tick = Duration(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK);
  return std::chrono::system_clock::now() - std::chrono::seconds(uptime.tv_sec) -
         Duration(uptime.tv_nsec) + tick * static_cast<std::int64_t>(ticks);
}

std::optional<std::string> Program::root() const {
  const std::optional<procfs::Status> status =
      has_own_root ? procfs::status(pid, pid) : std::nullopt;
  if (!status || status->start_time != start_ticks) return std::nullopt;
  return fmt::format("/proc/{}/root", pid);
}

FileRights Program::rights_here() const {
  return has_own_root && rights.is_privileged() ? unknown().rights : rights;
}

OpenedFile Program::open(const std::string& path) const {
  if (const std::optional<std::string> own_root = root()) {
    OpenedFile file = open_with_rights(rights, *own_root, path);
    if (file.error != ENOENT) return file;
  }
  return open_with_rights(rights_here(), "/", path);
}

}  // namespace stackwire
