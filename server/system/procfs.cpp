#include "server/system/procfs.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <sstream>

#include "server/system/read_file.h"

namespace stackwire::procfs {
namespace {

std::vector<int> numbered_entries(const std::string& folder) {
  std::vector<int> numbers;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(folder, gone), end; !gone && entry != end;
       entry.increment(gone)) {
    if (const int number = std::atoi(entry->path().filename().c_str())) numbers.push_back(number);
  }
  return numbers;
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

std::optional<Status> status(int pid, int tid) {
  // "TID (NAME) STATE PARENT ...", where the name may hold spaces and parentheses.
  const std::string text = read(pid, fmt::format("task/{}/stat", tid)).value_or("");
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(')');
  if (open == std::string::npos || close == std::string::npos) return std::nullopt;
  Status result{.name = text.substr(open + 1, close - open - 1)};
  std::istringstream fields(text.substr(close + 1));
  fields >> result.state >> result.parent;
  constexpr int kFieldsBeforeStartTime = 17;
  std::string skipped;
  for (int i = 0; i < kFieldsBeforeStartTime; ++i) fields >> skipped;
  fields >> result.start_time;
  return result;
}

std::vector<Map> executable_maps(int pid) {
  // Once the main thread has exited, only the others still show the memory.
  std::string text;
  for (const int tid : threads(pid)) {
    text = read(pid, fmt::format("task/{}/maps", tid)).value_or("");
    if (!text.empty()) break;
  }
  std::vector<Map> maps;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    // "START-END rwxp OFFSET DEVICE INODE PATH"
    if (line.compare(line.find(' ') + 3, 1, "x") != 0) continue;
    std::istringstream fields(line);
    Map& map = maps.emplace_back();
    char dash = 0;
    std::string skipped;
    fields >> std::hex >> map.start >> dash >> map.end >> skipped >> map.offset >> skipped >>
        std::dec >> map.inode >> std::ws;
    std::getline(fields, map.path);
  }
  return maps;
}

std::optional<int> status_number(int tid, std::string_view key) {
  const std::string text = read(tid, "status").value_or("");
  const std::size_t line = text.find(fmt::format("\n{}:\t", key));
  if (line == std::string::npos) return std::nullopt;
  return std::atoi(text.c_str() + text.rfind('\t', text.find('\n', line + 1)));
}

std::vector<int> threads(int pid) { return numbered_entries(fmt::format("/proc/{}/task", pid)); }

bool is_alive(int pid) {
  return std::ranges::any_of(threads(pid), [pid](int tid) {
    const std::optional<Status> thread = status(pid, tid);
    return thread && thread->state != 'Z' && thread->state != 'X';
  });
}

std::vector<int> process_tree(int pid) {
  // Not every kernel has the `children` files.
  std::multimap<int, int> children;
  for (const int other : numbered_entries("/proc")) {
    const std::optional<Status> process = status(other, other);
    if (process && other != getpid() && other != pid) children.emplace(process->parent, other);
  }
  std::vector<int> tree = {pid};
  for (std::size_t i = 0; i < tree.size(); ++i) {
    for (auto [child, end] = children.equal_range(tree[i]); child != end; ++child) {
      tree.push_back(child->second);
    }
  }
  return tree;
}

}  // namespace stackwire::procfs
