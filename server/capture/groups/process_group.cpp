#include "server/capture/groups/process_group.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "profile/base/error.h"
#include "profile/base/scanning.h"
#include "profile/base/text.h"
#include "profile/model/profile.h"
#include "server/capture/groups/subject.h"
#include "server/system/procfs.h"
#include "server/system/read_file.h"

namespace stackwire::native {
namespace {

/// `path` may be a folder under /sys/fs/cgroup, or a path as /proc/PID/cgroup and systemd give it.
std::string find_cgroup_folder(const std::string& path) {
  // The last two are where systemd keeps its hierarchy on a machine that still has cgroup v1.
  for (const char* root :
       {"", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/", "/sys/fs/cgroup/systemd/"}) {
    std::error_code error;
    if (!path.empty() && std::filesystem::exists(root + path + "/cgroup.procs", error))
      return root + path;
  }
  throw Error(fmt::format(
      "there is no cgroup {}. To find a service's cgroup, run: systemctl show -p ControlGroup NAME",
      path));
}

/// Includes the processes of the cgroups below it. Any of those may be removed meanwhile.
std::vector<int> processes_of_cgroup(const std::filesystem::path& top) {
  std::vector<int> pids;
  for (std::vector<std::filesystem::path> folders = {top}; !folders.empty();) {
    const std::filesystem::path folder = std::move(folders.back());
    folders.pop_back();
    const std::optional<Bytes> list = read_regular_file(folder / "cgroup.procs");
    for (std::string_view text = list ? list->data : ""; !text.empty();) {
      // A process outside this pid namespace is listed as 0.
      if (const auto pid = static_cast<int>(procfs::take_number(text))) pids.push_back(pid);
    }
    std::error_code gone;
    for (std::filesystem::directory_iterator entry(folder, gone), end; !gone && entry != end;
         entry.increment(gone)) {
      if (std::error_code error; entry->is_directory(error) && !entry->is_symlink(error))
        folders.push_back(entry->path());
    }
  }
  return pids;
}

bool has_whole_words(std::string_view title, std::string_view words) {
  const auto is_boundary = [&](std::size_t at) {
    return at >= title.size() || std::string_view(" :[]()/").find(title[at]) != title.npos;
  };
  for (std::size_t at = 0; (at = title.find(words, at)) != title.npos; ++at) {
    if ((at == 0 || is_boundary(at - 1)) && is_boundary(at + words.size())) return true;
  }
  return false;
}

/// /proc shows root as the owner of a process that its own user may not inspect, such as ssh-agent.
bool is_owned_by_this_user(int pid) {
  struct stat file{};
  return stat(fmt::format("/proc/{}/stat", pid).c_str(), &file) == 0 && file.st_uid == geteuid();
}

}  // namespace

std::string ProcessNames::title() const {
  return Process{.name = comm, .subject = subject_in(command_line)}.title();
}

bool ProcessNames::matches(std::string_view text) const {
  std::string_view words = command_line;
  const std::string_view program = take_until(words, '\0');
  return text == comm || text == program || text == file_name(program) ||
         has_whole_words(title(), text);
}

ProcessNames names_of(int pid) {
  std::string comm = procfs::read(pid, "comm").value_or("");
  if (comm.ends_with('\n')) comm.pop_back();
  return {std::move(comm), procfs::read(pid, "cmdline").value_or("")};
}

std::string cgroup_in(std::string_view text) {
  // Each line is "ID:CONTROLLERS:PATH". cgroup v2 has no controllers there.
  std::string_view found;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    take_until(line, ':');
    const std::string_view controllers = take_until(line, ':');
    if ((controllers.empty() || controllers == "name=systemd") && found.size() <= 1) found = line;
  }
  return std::string(found);
}

ProcessGroup::ProcessGroup(GroupChoice choice, bool only_own)
    : choice_(std::move(choice)), only_own_(only_own) {
  if (choice_.kind == GroupChoice::Kind::cgroup) cgroup_folder_ = find_cgroup_folder(choice_.text);
  if (choice_.kind != GroupChoice::Kind::name) return;
  for (int pid = getppid(); pid > 1 && ancestors_.insert(pid).second;) {
    // A server that has started stackwire may well be what the user wants to record.
    if (names_of(pid).comm == choice_.text) break;
    pid = procfs::status(pid, pid).value_or(procfs::Status{}).parent;
  }
}

std::vector<int> ProcessGroup::list_candidates() const {
  return cgroup_folder_.empty() ? procfs::processes() : processes_of_cgroup(cgroup_folder_);
}

bool ProcessGroup::is_member(int pid) const {
  if (choice_.kind == GroupChoice::Kind::name) {
    const ProcessNames names = names_of(pid);
    const bool is_match =
        ancestors_.contains(pid) ? names.comm == choice_.text : names.matches(choice_.text);
    if (!is_match) return false;
  }
  if (choice_.kind == GroupChoice::Kind::machine && only_own_ && !is_owned_by_this_user(pid))
    return false;
  const std::optional<procfs::Status> status = procfs::status(pid, pid);
  return status && !status->is_kernel_thread && pid != getpid() && status->parent != getpid() &&
         (!status->has_exited() || procfs::is_alive(pid));
}

std::set<int> ProcessGroup::scan() {
  constexpr Duration kLongestGap = std::chrono::seconds(2);
  const MutexLock scanning(scan_mutex_);
  const Timestamp now = monotonic_now();
  std::map<int, Candidate> earlier = std::exchange(candidates_, {});
  std::set<int> members;
  for (const int pid : list_candidates()) {
    auto known = earlier.extract(pid);
    Candidate& candidate = known ? candidates_.insert(std::move(known)).position->second
                                 : candidates_.try_emplace(pid, Candidate{now}).first->second;
    if (now >= candidate.next_check) {
      candidate.is_member = is_member(pid);
      candidate.next_check = now + std::min((now - candidate.first_seen) / 2, kLongestGap);
    }
    if (candidate.is_member) members.insert(pid);
  }
  const MutexLock lock(members_mutex_);
  return members_ = std::move(members);
}

std::set<int> ProcessGroup::members() const {
  const MutexLock lock(members_mutex_);
  return members_;
}

}  // namespace stackwire::native
