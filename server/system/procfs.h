#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// What /proc says about a process. One that has gone gives empty answers.
namespace stackwire::procfs {

/// The file /proc/PID/NAME.
std::optional<std::string> read(int pid, std::string_view name);
/// The first line of a file under /proc/sys, such as "kernel/perf_event_paranoid", or "unknown".
std::string setting(std::string_view name);

struct Status {
  std::string name;
  /// 'R' while it runs or wants to, 'Z' once it has exited.
  char state = '?';
  int parent = 0;
  /// Tells a process from a later one with its pid.
  std::uint64_t start_time = 0;
};
std::optional<Status> status(int pid, int tid);

struct Map {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  std::uint64_t inode = 0;
  std::string path;

  bool operator==(const Map&) const = default;
};
std::vector<Map> executable_maps(int pid);

/// The last number on a line of /proc/TID/status. For "NSpid", that is the pid which the process
/// sees for itself.
std::optional<int> status_number(int tid, std::string_view key);

std::vector<int> threads(int pid);
/// Whether any of its threads has not exited.
bool is_alive(int pid);
/// `pid` and all its descendants, parents first, but never this process.
std::vector<int> process_tree(int pid);

}  // namespace stackwire::procfs
