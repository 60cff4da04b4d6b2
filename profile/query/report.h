#pragma once

#include <array>

#include "profile/model/profile.h"

namespace stackwire {

/// A number of samples and the time that they last.
struct Cost {
  std::uint64_t samples = 0;
  Duration time{};

  Cost& operator+=(const Cost& other) {
    samples += other.samples;
    time += other.time;
    return *this;
  }
  [[nodiscard]] bool is_zero() const { return samples == 0 && time == Duration{}; }
};

/// Where a finished profile's time went.
struct Report {
  struct Scheduling {
    Duration running{};
    Duration blocked{};
    Duration preempted{};
  };
  struct ThreadRow {
    std::int64_t pid = 0;
    std::uint64_t tid = 0;
    std::string process;
    std::string name;
    std::uint64_t samples = 0;
    Duration busy{};
    /// Known only from context switches.
    std::optional<Scheduling> scheduling;
  };
  struct FunctionRow {
    /// Has no script id: one function has several, in workers and other processes.
    Function function;
    Cost self;
    /// Counts a sample once, however deep the recursion.
    Cost total;
  };
  struct GroupRow {
    std::string name;
    Cost self;
    Cost total;
  };
  using TagCounts = std::map<std::string, std::uint64_t>;

  std::string format;
  std::uint64_t samples = 0;
  std::uint64_t truncated = 0;
  std::uint64_t repaired = 0;
  /// From the first sample to the last. For spans, which are no samples, the whole profile.
  Duration span{};
  Duration busy{};
  std::vector<ThreadRow> threads;
  /// By self time, most first.
  std::vector<FunctionRow> functions;
  /// What `groups` are of. Empty unless they were asked for.
  std::string grouping;
  std::vector<GroupRow> groups;
  TagCounts vm_tags;
  TagCounts user_tags;
  Losses losses;
  std::vector<std::string> warnings;
};

Report make_report(const Profile& profile);

/// `report --json`, with the first `top` functions.
std::string report_json(const Report& report, std::size_t top);

/// The same for a person at a terminal.
std::string report_table(const Report& report, std::size_t top);

/// What `--group-by` takes, the default first.
inline constexpr std::array<std::string_view, 5> kGroupings = {"function", "thread", "library",
                                                               "vm-tag", "user-tag"};

/// The report with its `groups`, unless `grouping` is by function.
Report make_grouped_report(const Profile& profile, std::string_view grouping);

}  // namespace stackwire
