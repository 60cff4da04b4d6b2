#pragma once

#include <map>

#include "profile/query/calls.h"
#include "profile/query/memory_summary.h"
#include "profile/query/stalls.h"
#include "profile/query/summary.h"
#include "profile/query/totals.h"
#include "profile/query/wait_rows.h"

namespace stackwire {

/// Where the cost of a selection went. Amounts are in the unit of `metric`.
struct Report {
  struct Scheduling {
    Duration running{};
    Duration blocked{};
    Duration preempted{};
    /// The time for which stackwire stopped the thread to sample it.
    Duration stopped{};
  };
  struct ThreadRow {
    std::int64_t pid = 0;
    std::uint64_t tid = 0;
    std::string process;
    std::string name;
    std::uint64_t samples = 0;
    std::int64_t total = 0;
    /// Known only from context switches.
    std::optional<Scheduling> scheduling;
    /// The result of `Process::title`.
    std::string process_title;
    std::string cgroup;
    std::string container;
  };
  struct FunctionRow {
    /// The script id is cleared, because a function has a different one in each worker and process.
    Function function;
    Cost self;
    /// Counts a sample once, however deep the recursion.
    Cost total;
  };
  struct GroupRow {
    std::string name;
    Cost self;
    Cost total;
    /// `function` and `line` are set when grouping by line, as in `LineCost`.
    std::optional<Function> function;
    std::uint32_t line = 0;
  };
  /// The highest reading of a counter.
  struct Peak {
    std::int64_t pid = 0;
    std::string process;
    std::string counter;
    Unit unit = Unit::count;
    std::int64_t value = 0;
  };

  using TagCounts = std::map<std::string, std::uint64_t>;

  std::string format;
  Metric metric;
  /// Every metric of the profile, with the total of its selected samples.
  std::vector<std::pair<Metric, std::int64_t>> metrics;
  std::uint64_t samples = 0;
  /// The real sampling rate in Hz, from `measured_rate`.
  std::int64_t rate = 0;
  std::uint64_t truncated = 0;
  std::uint64_t repaired = 0;
  /// The time from the first sample to the last. For a trace of spans, it is the whole profile.
  Duration span{};
  /// From the start of the selection to its end.
  Duration length{};
  std::int64_t total = 0;
  std::vector<ThreadRow> threads;
  /// By self cost, most first.
  std::vector<FunctionRow> functions;
  /// The key by which `groups` are formed. It is empty unless groups were asked for.
  std::string grouping;
  std::vector<GroupRow> groups;
  CallAnswers calls;
  std::vector<Peak> peaks;
  /// Most important first. These are threads' waits for the metric `wait`, tasks' waits for
  /// `await`, and otherwise both.
  std::vector<WaitRow> waits;
  /// Longest first, if they were asked for.
  std::optional<std::vector<Stall>> stalls;
  /// Set if it was asked for.
  std::optional<Summary> summary;
  /// Set with `summary`, if allocations were sampled.
  std::optional<MemorySummary> memory;
  TagCounts vm_tags;
  TagCounts user_tags;
  Losses losses;
  Diagnostics diagnostics;

  [[nodiscard]] bool is_about_waits() const {
    return metric.name == kWaitMetric || metric.overlaps();
  }
};

Report make_report(const Selection& selection, const CallQuestions& questions = {});

/// Puts the functions and the groups in the order of their total cost, most first.
void sort_by_total(Report& report);

/// The names that `make_grouped_report` accepts, as a list for a message.
std::string grouping_names();
bool is_grouping(std::string_view name);

/// The report with its `groups`, unless `grouping` is by function. Throws `Error` if it is unknown.
Report make_grouped_report(const Selection& selection, std::string_view grouping,
                           const CallQuestions& questions = {});

}  // namespace stackwire
