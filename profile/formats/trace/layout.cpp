#include "profile/formats/trace/layout.h"

#include <fmt/core.h>

#include <limits>
#include <map>
#include <set>

namespace stackwire {
namespace {

std::vector<std::int32_t> unique_small_ids(const std::vector<std::uint64_t>& wanted) {
  std::vector<std::int32_t> ids(wanted.size());
  std::set<std::int32_t> taken = {0};
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const auto id = static_cast<std::int32_t>(wanted[i]);
    if (wanted[i] <= std::numeric_limits<std::int32_t>::max() && taken.insert(id).second) {
      ids[i] = id;
    }
  }
  std::int32_t next = 0;
  for (std::int32_t& id : ids) {
    if (id != 0) continue;
    while (taken.contains(++next)) {
    }
    id = next;
  }
  return ids;
}

}  // namespace

TraceLayout::TraceLayout(const TimeChart& chart) : clock_(chart.bounds().start) {
  const Profile& profile = chart.profile();
  const std::vector<ThreadIndex>& selected = chart.selection().threads();
  std::vector<bool> is_shown(profile.processes.size(), selected.size() == profile.threads.size());
  for (const ThreadIndex thread : selected) is_shown[index_of(profile[thread].process)] = true;
  for (std::size_t i = 0; i < is_shown.size(); ++i) {
    if (is_shown[i]) processes_.push_back(ProcessIndex(i));
  }

  std::vector<std::uint64_t> pids;
  pids.reserve(profile.processes.size());
  for (const Process& process : profile.processes) {
    pids.push_back(static_cast<std::uint64_t>(process.pid));
  }
  pids_ = unique_small_ids(pids);

  std::vector<std::uint64_t> wanted_tids;
  std::map<std::string, int> threads_with_title;
  for (const Thread& thread : profile.threads) {
    wanted_tids.push_back(thread.tid);
    ++threads_with_title[profile.title_of(thread)];
  }
  const std::vector<std::int32_t> tids = unique_small_ids(wanted_tids);

  std::map<std::string, int> titles;
  for (std::size_t i = 0; i < tids.size(); ++i) {
    const Thread& thread = profile.threads[i];
    std::string title = profile.title_of(thread);
    const bool too_large = thread.tid > std::numeric_limits<std::int32_t>::max();
    if (!thread.name.empty() && (too_large || threads_with_title[title] > 1)) {
      title += fmt::format(" ({})", thread.tid);
    }
    if (const std::string scale = chart.scale_of(ThreadIndex(i)); !scale.empty())
      title += " (" + scale + ')';
    if (const int repeat = ++titles[title]; repeat > 1) title += fmt::format(" #{}", repeat);
    tracks_.push_back({pid(thread.process), tids[i], std::move(title)});
  }
}

}  // namespace stackwire
