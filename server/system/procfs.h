#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "profile/base/time.h"
#include "server/system/descriptor.h"

/// Reads process information from /proc. For a process that has gone, the results are empty.
namespace stackwire::procfs {

/// The file /proc/PID/NAME.
std::optional<std::string> read(int pid, std::string_view name);
/// The first line of a file under /proc/sys, such as "kernel/perf_event_paranoid", or "unknown".
std::string setting(std::string_view name);

/// Makes /proc use the same pids as this process's system calls. After `unshare --pid`, /proc still
/// shows the outer namespace, so a new one is mounted, which only the calling thread and the
/// threads that it starts can see. Throws `Error` if that is not allowed.
void use_own_pid_namespace();

/// A small file that is read often. It is kept open while descriptors are plentiful.
class PolledFile {
 public:
  explicit PolledFile(std::string path) : path_(std::move(path)) {}
  /// Returns an empty string on failure. The text is valid until the calling thread reads any
  /// `PolledFile` again.
  std::string_view read();
  void close() { file_ = {}; }

 private:
  std::string path_;
  Descriptor file_;
};

/// Takes the next word off the start of `text`.
std::string_view take_word(std::string_view& text);
/// Takes the next word off `text` as a number, or 0 if it is not one. In base 16 it may start with
/// "0x".
std::uint64_t take_number(std::string_view& text, int base = 10);
/// What follows "KEY:" on its line, in a file such as `status`.
std::string_view value_of(std::string_view text, std::string_view key);
/// The first number of that value, or 0.
inline std::uint64_t number_of(std::string_view text, std::string_view key) {
  std::string_view value = value_of(text, key);
  return take_number(value);
}

/// The `stat` file of a thread.
struct Status {
  std::string name;
  /// 'R' while the thread is running or runnable, and 'Z' once it has exited.
  char state = '?';
  int parent = 0;
  /// Distinguishes a process from a later one with the same pid.
  std::uint64_t start_time = 0;
  /// False from a fork until the next exec.
  bool has_called_exec = false;
  bool is_kernel_thread = false;
  /// The three times below have a resolution of 10 ms. The last is that of the process's reaped
  /// children.
  Duration user_time{};
  Duration kernel_time{};
  Duration children_time{};
  /// Where the program's code starts and ends and its stack starts, all of which an exec changes.
  /// The end is 0 during an exec and after the exit.
  std::array<std::uint64_t, 3> layout{};
  /// The CPU that it last ran on.
  int cpu = 0;
  /// The exit status in the form of `waitpid`, once the thread has exited.
  int wait_status = 0;

  [[nodiscard]] bool has_exited() const { return state == 'Z' || state == 'X'; }
};
std::optional<Status> parse_status(std::string_view stat);
std::optional<Status> status(int pid, int tid);

struct Map {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  std::uint64_t inode = 0;
  std::string path;

  bool operator==(const Map&) const = default;
};
std::vector<Map> parse_maps(std::string_view text, bool only_executable);
std::vector<Map> all_maps(int pid);
std::vector<Map> executable_maps(int pid);

/// The resident memory that no file backs, from the text of `statm`. There is none for a thread
/// that is exiting.
std::optional<std::int64_t> parse_anonymous_bytes(std::string_view statm);
inline std::optional<std::int64_t> anonymous_bytes(int tid) {
  return parse_anonymous_bytes(read(tid, "statm").value_or(""));
}

struct UnixSocket {
  std::uint64_t inode = 0;
  bool listens = false;
  std::string path;
};
/// The sockets in the text of `net/unix` that have a path. Only the side that accepts has one.
std::vector<UnixSocket> parse_unix_sockets(std::string_view text);
/// The protocol of the socket behind a link in /proc/PID/fd, such as "TCP", "UDPv6" or
/// "UNIX-STREAM". It is empty if the socket has been closed.
std::string socket_protocol(const std::string& link);

/// The last number on a line of /proc/TID/status.
std::optional<int> status_number(int tid, std::string_view key);
/// The id that a process or a thread sees for itself, which differs from ours in a container.
inline int inner_pid(int pid) { return status_number(pid, "NSpid").value_or(pid); }

std::vector<int> processes();
std::vector<int> threads(int pid);
/// Whether any of its threads has not exited.
bool is_alive(int pid);
/// The processes whose parent is `pid`, zombies too.
std::vector<int> children(int pid);
/// `roots` and all their descendants, parents first. stackwire's own process and its descendants
/// are left out, unless they are roots.
std::vector<int> process_trees(const std::set<int>& roots);

/// A descriptor that becomes readable when the process exits. It is empty if there is no such
/// process.
Descriptor open_pidfd(int pid);

}  // namespace stackwire::procfs
