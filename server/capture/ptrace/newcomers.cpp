#include "server/capture/ptrace/newcomers.h"

#include <fmt/core.h>

namespace stackwire::native {

int Newcomers::latest_id() {
  std::string_view text = loadavg_.read();
  text.remove_prefix(text.rfind(' ') + 1);
  return static_cast<int>(procfs::take_number(text));
}

std::optional<std::vector<Newcomers::Task>> Newcomers::take() {
  constexpr int kMostIds = 4096;
  const int earlier = std::exchange(latest_, latest_id());
  if (latest_ < earlier || latest_ - earlier > kMostIds) return std::nullopt;
  std::vector<Task> tasks;
  const auto find = [&](int tid) {
    procfs::PolledFile file(fmt::format("/proc/{}/status", tid));
    const std::string_view text = file.read();
    if (text.empty()) return false;
    std::string_view pid = procfs::value_of(text, "Tgid");
    std::string_view parent = procfs::value_of(text, "PPid");
    tasks.push_back({tid, static_cast<int>(procfs::take_number(pid)),
                     static_cast<int>(procfs::take_number(parent))});
    return true;
  };
  for (const int tid : std::exchange(not_found_, {})) find(tid);
  for (int tid = earlier + 1; tid <= latest_; ++tid) {
    if (!find(tid)) not_found_.push_back(tid);
  }
  return tasks;
}

}  // namespace stackwire::native
