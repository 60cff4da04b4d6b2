#include "server/system/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <memory>

#include "profile/base/scanning.h"
#include "server/system/read_file.h"

namespace stackwire::procfs {
namespace {

std::vector<int> numbered_entries(const std::string& folder) {
  std::vector<int> numbers;
  // std::filesystem would build a path for each of a machine's processes, many times a second.
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    if (const int number = std::atoi(entry->d_name)) numbers.push_back(number);
  }
  return numbers;
}

/// Maps each parent's pid to its children. Not every kernel has the `children` files that list
/// them.
std::multimap<int, int> processes_by_parent() {
  std::multimap<int, int> found;
  for (const int pid : processes()) {
    if (const std::optional<Status> process = status(pid, pid)) found.emplace(process->parent, pid);
  }
  return found;
}

std::vector<Map> read_maps(int pid, bool only_executable) {
  std::string text = read(pid, "maps").value_or("");
  // Once the main thread has exited, only the others still show the memory.
  for (const int tid : text.empty() ? threads(pid) : std::vector<int>{}) {
    text = read(pid, fmt::format("task/{}/maps", tid)).value_or("");
    if (!text.empty()) break;
  }
  return parse_maps(text, only_executable);
}

}  // namespace

std::optional<std::string> read(int pid, std::string_view name) {
  const std::optional<Bytes> content = read_regular_file(fmt::format("/proc/{}/{}", pid, name));
  return content ? std::optional<std::string>(content->data) : std::nullopt;
}

std::string setting(std::string_view name) {
  const std::optional<Bytes> content = read_regular_file(fmt::format("/proc/sys/{}", name));
  return content ? std::string(content->data.substr(0, content->data.find('\n'))) : "unknown";
}

void use_own_pid_namespace() {
  // NSpid has a pid for each namespace from that of /proc down to the process's own.
  PolledFile own("/proc/self/status");
  const std::string_view text = own.read();
  if (!text.empty() && value_of(text, "NSpid").find('\t') == std::string_view::npos) return;
  if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0 ||
      mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) != 0) {
    throw system_failure(
        "/proc does not show this pid namespace (pass --mount-proc to unshare), and stackwire "
        "cannot mount one that does");
  }
}

std::string_view PolledFile::read() {
  thread_local std::vector<char> buffer(std::size_t{16} << 10);
  bool keep = true;
  if (!file_) {
    file_ = Descriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    keep = std::cmp_less(file_.get(), limit.rlim_cur / 2);
  }
  const ssize_t size = pread(file_.get(), buffer.data(), buffer.size(), 0);
  if (!keep) close();
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

std::string_view take_word(std::string_view& text) {
  const char* start = text.data();
  const char* const last = start + text.size();
  while (start != last && static_cast<unsigned char>(*start) <= ' ') ++start;
  const char* end = start;
  while (end != last && static_cast<unsigned char>(*end) > ' ') ++end;
  text = {end, last};
  return {start, end};
}

std::uint64_t take_number(std::string_view& text, int base) {
  std::string_view word = take_word(text);
  if (base == 16 && word.starts_with("0x")) word.remove_prefix(2);
  std::uint64_t number = 0;
  std::from_chars(word.data(), word.data() + word.size(), number, base);
  return number;
}

std::string_view value_of(std::string_view text, std::string_view key) {
  for (std::size_t at = 0; (at = text.find(key, at)) != std::string_view::npos; ++at) {
    const std::string_view rest = text.substr(at + key.size());
    if ((at == 0 || text[at - 1] == '\n') && rest.starts_with(":\t"))
      return rest.substr(2, rest.find('\n') - 2);
  }
  return {};
}

std::optional<Status> parse_status(std::string_view stat) {
  // "TID (NAME) STATE PARENT ...", where the name may hold spaces and parentheses.
  const std::size_t open = stat.find('(');
  const std::size_t close = stat.rfind(')');
  if (open == std::string_view::npos || close == std::string_view::npos || close + 2 >= stat.size())
    return std::nullopt;
  std::string_view rest = stat.substr(close + 3);
  std::array<std::uint64_t, 53> fields{};  // By their numbers in proc_pid_stat(5).
  for (std::size_t i = 4; i < fields.size(); ++i) fields[i] = take_number(rest);
  const auto time_of = [](std::uint64_t ticks) {
    constexpr std::uint64_t kMaxTicks = std::uint64_t{1} << 39;  // More would overflow a Duration.
    return Duration(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK) *
           static_cast<std::int64_t>(std::min(ticks, kMaxTicks));
  };
  constexpr std::uint64_t kForkedWithoutExec = 0x40;  // PF_FORKNOEXEC
  constexpr std::uint64_t kKernelThread = 0x200000;   // PF_KTHREAD
  return Status{.name = std::string(stat.substr(open + 1, close - open - 1)),
                .state = stat[close + 2],
                .parent = static_cast<int>(fields[4]),
                .start_time = fields[22],
                .has_called_exec = (fields[9] & kForkedWithoutExec) == 0,
                .is_kernel_thread = (fields[9] & kKernelThread) != 0,
                .user_time = time_of(fields[14]),
                .kernel_time = time_of(fields[15]),
                .children_time = time_of(fields[16] + fields[17]),
                .layout = {fields[26], fields[27], fields[28]},
                .cpu = static_cast<int>(fields[39]),
                .wait_status = static_cast<int>(fields[52])};
}

std::optional<Status> status(int pid, int tid) {
  return parse_status(PolledFile(fmt::format("/proc/{}/task/{}/stat", pid, tid)).read());
}

std::vector<Map> parse_maps(std::string_view text, bool only_executable) {
  std::vector<Map> maps;
  for (std::string_view lines = text; !lines.empty();) {
    // A line has the form "START-END rwxp OFFSET DEVICE INODE PATH".
    std::string_view line = take_until(lines, '\n');
    std::string_view start = take_until(line, '-');
    std::string_view end = take_word(line);
    const bool is_executable = take_word(line).find('x') != std::string_view::npos;
    if (only_executable && !is_executable) continue;
    Map& map = maps.emplace_back();
    map.start = take_number(start, 16);
    map.end = take_number(end, 16);
    map.offset = take_number(line, 16);
    take_word(line);
    map.inode = take_number(line);
    map.path = line.substr(std::min(line.find_first_not_of(' '), line.size()));
  }
  return maps;
}

std::vector<Map> all_maps(int pid) { return read_maps(pid, /*only_executable=*/false); }

std::vector<Map> executable_maps(int pid) { return read_maps(pid, /*only_executable=*/true); }

std::optional<std::int64_t> parse_anonymous_bytes(std::string_view statm) {
  if (take_number(statm) == 0) return std::nullopt;
  const std::uint64_t resident = take_number(statm);
  const std::uint64_t of_files = take_number(statm);
  return static_cast<std::int64_t>((resident - of_files) * getpagesize());
}

std::vector<UnixSocket> parse_unix_sockets(std::string_view text) {
  constexpr std::uint64_t kAcceptsConnections = 0x10000;
  std::vector<UnixSocket> sockets;
  while (!text.empty()) {
    // A line has the form "Num RefCount Protocol Flags Type St Inode Path".
    std::string_view line = take_until(text, '\n');
    for (int i = 0; i < 3; ++i) take_word(line);
    const bool listens = (take_number(line, 16) & kAcceptsConnections) != 0;
    for (int i = 0; i < 2; ++i) take_word(line);
    const std::uint64_t inode = take_number(line);
    if (inode != 0 && take_prefix(line, " "))
      sockets.push_back({inode, listens, std::string(line)});
  }
  return sockets;
}

std::string socket_protocol(const std::string& link) {
  std::array<char, 32> name{};
  getxattr(link.c_str(), "system.sockprotoname", name.data(), name.size() - 1);
  return name.data();
}

std::optional<int> status_number(int tid, std::string_view key) {
  const std::string text = read(tid, "status").value_or("");
  const std::size_t line = text.find(fmt::format("\n{}:\t", key));
  if (line == std::string::npos) return std::nullopt;
  return std::atoi(text.c_str() + text.rfind('\t', text.find('\n', line + 1)));
}

std::vector<int> processes() { return numbered_entries("/proc"); }

std::vector<int> threads(int pid) { return numbered_entries(fmt::format("/proc/{}/task", pid)); }

bool is_alive(int pid) {
  const auto runs = [pid](int tid) {
    const std::optional<Status> thread = status(pid, tid);
    return thread && !thread->has_exited();
  };
  return runs(pid) || std::ranges::any_of(threads(pid), runs);
}

std::vector<int> children(int pid) {
  std::vector<int> found;
  for (const auto& [parent, child] : processes_by_parent()) {
    if (parent == pid) found.push_back(child);
  }
  return found;
}

std::vector<int> process_trees(const std::set<int>& roots) {
  const std::multimap<int, int> children = processes_by_parent();
  std::vector<int> tree(roots.begin(), roots.end());
  for (std::size_t i = 0; i < tree.size(); ++i) {
    for (auto [child, end] = children.equal_range(tree[i]); child != end; ++child) {
      if (child->second != getpid() && !roots.contains(child->second))
        tree.push_back(child->second);
    }
  }
  return tree;
}

Descriptor open_pidfd(int pid) {
  return Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

}  // namespace stackwire::procfs
