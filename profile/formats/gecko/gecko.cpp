#include "profile/formats/gecko/gecko.h"

#include <algorithm>
#include <set>

#include "profile/base/budget.h"
#include "profile/formats/gecko/content.h"
#include "profile/formats/gecko/cpu_time.h"
#include "profile/formats/gecko/stacks.h"
#include "profile/formats/input/parsing.h"
#include "profile/formats/to_samples/end_to_end.h"

namespace stackwire {
namespace gecko {
namespace {

constexpr DiagnosticKind kCpuTimeEstimated{"cpu_time_estimated",
                                           "The profile counts CPU cycles, so CPU time is "
                                           "estimated from the cycle rate of the busiest samples."};
constexpr DiagnosticKind kAllocationsLeftOut{
    "allocations_left_out", "Allocation samples are not CPU time, and were left out."};
constexpr DiagnosticKind kWallTimeSamples{
    "wall_time_samples",
    "Waiting threads were sampled too, so these times are wall-clock time, not CPU time."};

constexpr std::int64_t kLatestRawVersion = 36;
constexpr std::int64_t kLatestProcessedVersion = 77;

std::optional<Duration> from_milliseconds(double count) {
  return scaled(count, std::chrono::milliseconds(1));
}

/// How a thread's `weight` column is to be read.
enum class Weights : std::uint8_t {
  none,
  repeats,       ///< A row stands for that many consecutive samples. samply merges waits so.
  milliseconds,  ///< A row lasts that long.
  totals,        ///< The weights do not fit between the timestamps, which are ignored.
};

Weights weights_of(const Table& samples, const std::vector<std::optional<double>>& times,
                   double interval) {
  if (samples.weight_type() == "bytes") return Weights::totals;
  if (samples.weight_type() == "tracing-ms") return Weights::milliseconds;
  const Cells& weights = samples["weight"];
  double extra = 0;
  for (std::size_t row = 0; row < weights.size(); ++row)
    extra += std::abs(weights.number(row).value_or(1) - 1);
  if (extra == 0) return Weights::none;
  // samply joins all the samples of a thread that only slept into one row.
  if (times.size() == 1 && times.front() > 0) return Weights::repeats;
  // The first and last rows may reach outside the timestamps.
  const double span = times.back().value_or(0) - times.front().value_or(0);
  const double inside =
      extra - weights.number(0).value_or(1) - weights.number(times.size() - 1).value_or(1);
  return span <= 0 || inside * interval > 2 * span ? Weights::totals : Weights::repeats;
}

constexpr FunctionView kBetweenSamples{.kind = FunctionKind::label, .name = "(between samples)"};

/// The samples of one thread. All times are in milliseconds.
struct Rows {
  [[nodiscard]] double weight(std::size_t row) const { return weights.number(row).value_or(1); }

  /// Returns the time until the next row, or a negative number for the last row.
  [[nodiscard]] double until_next(std::size_t row) const {
    return row + 1 < times.size() ? times[row + 1].value_or(0) - *times[row] : -1;
  }

  /// Returns a row's duration, for a sampler that may skip the time in which a thread sleeps.
  /// samply merges a wait's samples into one row, whose time is the end of the wait. The previous
  /// row has its start.
  [[nodiscard]] double length(std::size_t row) const {
    constexpr double kJitterIntervals = 3;
    const double gap = until_next(row);
    const double reach = std::max(weight(row), weight(row + 1));
    if (gap >= 0 && gap < (reach + kJitterIntervals) * interval) return gap;
    return cpu_deltas.number(row) == 0 ? interval : weight(row) * interval;
  }

  /// Returns a row's duration for Gecko's own sampler, which samples every thread unless it is
  /// paused.
  [[nodiscard]] double until_next_or_pause(std::size_t row) const {
    const double gap = until_next(row) < 0 ? interval : until_next(row);
    const auto pause = std::ranges::upper_bound(pauses, *times[row]);
    return pause == pauses.end() ? gap : std::min(gap, *pause - *times[row]);
  }

  const Table& samples;
  const std::vector<std::optional<double>>& times;
  double interval = 0;
  /// The start times of the pauses, in order.
  std::vector<double> pauses;
  const Cells& weights = samples["weight"];
  const Cells& cpu_deltas = samples["threadCPUDelta"];
};

class Importer {
 public:
  Importer(const Meta& root, std::optional<CpuScale> cpu_scale, const ReadOptions& options,
           ProfileBuilder& builder)
      : root_(root),
        cpu_scale_(cpu_scale),
        options_(options),
        builder_(builder),
        end_to_end_(builder) {
    if (cpu_scale && cpu_scale->is_estimate) {
      builder.warn(kCpuTimeEstimated());
    }
    if (root.processed_version) {
      check_version(builder, "Firefox Profiler", *root.processed_version, kLatestProcessedVersion);
    } else {
      check_version(builder, "Gecko", root.version, kLatestRawVersion);
    }
    const Duration epoch = from_milliseconds(root.start_time).value_or(Duration{});
    origin_ = root.monotonic_start
                  ? std::clamp(Duration(*root.monotonic_start), -kMaxTime, kMaxTime)
                  : epoch;
    builder.set_clock(root.monotonic_start ? Clock::monotonic
                      : epoch > Duration{} ? Clock::wall
                                           : Clock::own);
  }

  void add_process(const ProcessContent& process) {
    offset_ = process.meta.start_time - root_.start_time;
    Stacks shared(process, process.shared, options_, builder_);
    for (const ThreadContent& thread : process.threads) {
      if (thread.tables.stacks.rows() == 0) {
        add_thread(process, thread, shared);
      } else {
        Stacks own(process, thread.tables, options_, builder_);
        add_thread(process, thread, own);
      }
    }
  }

 private:
  [[nodiscard]] std::optional<Timestamp> timestamp(std::optional<double> milliseconds) const {
    const auto since_origin =
        milliseconds ? from_milliseconds(offset_ + *milliseconds) : std::nullopt;
    return since_origin ? std::optional(Timestamp(origin_ + *since_origin)) : std::nullopt;
  }

  ThreadIndex make_thread(const Meta& meta, const ThreadContent& content, Pacing pacing) {
    const auto whole_part = [](std::string_view id) { return id.substr(0, id.find('.')); };
    const std::int64_t pid = parse_number<std::int64_t>(whole_part(content.pid)).value_or(0);
    const std::uint64_t tid =
        parse_number<std::uint64_t>(whole_part(content.tid)).value_or(threads_.size());
    const auto [known, added] = processes_.try_emplace(content.pid);
    ProcessIndex& process = known->second;
    if (added)
      process = whole_part(content.pid) == content.pid ? builder_.process(pid)
                                                       : builder_.add_process(pid);
    // A program that called exec, or a thread id that was used again, is a track of its own.
    if (threads_.contains({process, tid})) process = builder_.add_process(pid);
    threads_.emplace(process, tid);

    if (builder_.draft()[process].name.empty()) {
      const bool is_child = !content.process_type.empty() && content.process_type != "default";
      builder_.set_name(process, is_child ? content.process_type : meta.product);
    }
    builder_.set_name(process, content.process_name);
    const ThreadIndex thread = builder_.thread(process, tid, pacing);
    builder_.set_name(thread, content.name);
    builder_.set_nominal_period(thread, from_milliseconds(meta.interval).value_or(Duration{}));
    return thread;
  }

  void add_thread(const ProcessContent& process, const ThreadContent& content, Stacks& stacks) {
    const Meta& meta = process.meta;
    const std::vector<std::optional<double>> times = sample_times(content.samples);
    const Weights weights = weights_of(content.samples, times, meta.interval);
    const bool has_cpu_time = cpu_scale_ && content.samples["threadCPUDelta"].size() > 0 &&
                              (weights == Weights::none || weights == Weights::repeats);
    const Pacing unweighted = root_.by_gecko ? Pacing::marks_idle : Pacing::periodic;
    const Pacing by_clock = weights == Weights::none ? unweighted : Pacing::stated;
    const ThreadIndex thread =
        make_thread(meta, content, has_cpu_time ? Pacing::cpu_clock : by_clock);
    if (content.has_allocations) builder_.warn(kAllocationsLeftOut());

    if (weights == Weights::totals) {
      add_totals(thread, content.samples, stacks);
      return;
    }
    Rows rows{content.samples, times, meta.interval,
              content.pauses.empty() ? process.pauses : content.pauses};
    budget::spend(rows.pauses.size());
    std::ranges::sort(rows.pauses);
    if (has_cpu_time) {
      add_cpu_and_wall(thread, rows, stacks);
    } else {
      add_samples(thread, rows, weights, stacks);
    }
    const auto& strings =
        content.tables.strings.empty() ? process.shared.strings : content.tables.strings;
    for (const auto& [name, track, start, end] : kept_markers(content.markers, strings)) {
      const auto from = timestamp(start);
      const auto to = timestamp(end);
      if (from && to)
        builder_.add_marker({std::string(name), std::string(track), {*from, *to}, thread});
    }
  }

  /// A stack that is null or -1 is idle.
  static std::optional<StackId> stack_at(const Cells& column, std::size_t row, Stacks& stacks) {
    if (column.number(row).value_or(-1) == -1) return StackId::idle;
    const std::optional<Stacks::Entry> entry = stacks.sampled(column.index(row));
    if (!entry) return std::nullopt;

    return entry->stack;
  }

  void add_samples(ThreadIndex thread, const Rows& rows, Weights weights, Stacks& stacks) {
    const Cells& stack_column = rows.samples["stack"];
    bool has_waits = false;
    for (std::size_t row = 0; row < rows.times.size(); ++row) {
      const std::optional<Timestamp> time = timestamp(rows.times[row]);
      if (!time) {
        builder_.lose(loss::kBadRecord);
        continue;
      }
      Sample sample{.time = *time};
      if (weights != Weights::none) {
        const bool repeats = weights == Weights::repeats;
        has_waits |= repeats && rows.weight(row) > 1 && rows.cpu_deltas.number(row) == 0;
        sample.duration =
            from_milliseconds(repeats ? rows.length(row) : rows.weight(row)).value_or(Duration(-1));
      }
      add_or_lose(builder_, thread, sample, stack_at(stack_column, row, stacks));
    }
    for (const double pause : rows.pauses) {
      const auto time = timestamp(pause);
      if (time && !rows.times.empty() && pause > rows.times.front() && pause < rows.times.back()) {
        builder_.add_sample(thread, {.time = *time, .count = 0});
      }
    }
    if (has_waits) builder_.warn(kWallTimeSamples());
  }

  /// Returns the row's CPU time in milliseconds, or `nullopt` if the profiler could not measure it.
  [[nodiscard]] std::optional<double> cpu_time_at(const Rows& rows, std::size_t row) const {
    const std::optional<double> delta = rows.cpu_deltas.number(row);
    if (!delta) return std::nullopt;
    const double used = std::max(*delta * cpu_scale_->milliseconds, 0.0);
    // The first delta may reach back to the thread's start, long before the recording.
    if (row == 0 || !rows.times[row - 1]) return std::min(used, rows.interval);
    const double passed = std::max(*rows.times[row] - *rows.times[row - 1], 0.0);
    return cpu_scale_->is_estimate ? std::min(used, passed) : used;
  }

  /// Adds each row to two metrics: its CPU delta to `cpu`, and its elapsed time to `wall`.
  void add_cpu_and_wall(ThreadIndex thread, const Rows& rows, Stacks& stacks) {
    const Cells& stack_column = rows.samples["stack"];
    const MetricId cpu = builder_.metric({std::string(kCpuMetric)});
    const MetricId wall = builder_.metric({std::string(kWallMetric)});
    for (std::size_t row = 0; row < rows.times.size(); ++row) {
      const std::optional<Timestamp> time = timestamp(rows.times[row]);
      std::optional<StackId> stack = stack_at(stack_column, row, stacks);
      if (!time || !stack) {
        builder_.lose(time ? loss::kUnknownNode : loss::kBadRecord);
        continue;
      }
      const double passed = root_.by_gecko ? rows.until_next_or_pause(row) : rows.length(row);
      const std::optional<double> used = cpu_time_at(rows, row);
      builder_.add_sample(thread, wall,
                          {*time, *stack, from_milliseconds(passed).value_or(Duration(-1))});
      // The thread used CPU time, but was asleep again when it was sampled.
      if (*stack == StackId::idle && used > 0)
        stack = builder_.stack(*stack, builder_.function(kBetweenSamples));
      builder_.add_sample(
          thread, cpu,
          {*time, *stack, from_milliseconds(used.value_or(passed)).value_or(Duration(-1))});
    }
  }

  void add_bytes(ThreadIndex thread, const Table& samples, Stacks& stacks) {
    const MetricId metric = builder_.metric({"bytes", Unit::bytes});
    for (std::size_t row = 0; row < samples.rows(); ++row) {
      if (const std::optional<StackId> stack = stack_at(samples["stack"], row, stacks)) {
        end_to_end_.add_value(
            thread, metric,
            {.stack = *stack, .value = whole_amount(samples["weight"].number(row).value_or(1))});
      } else {
        builder_.lose(loss::kUnknownNode);
      }
    }
  }

  void add_totals(ThreadIndex thread, const Table& samples, Stacks& stacks) {
    if (samples.weight_type() == "bytes") {
      add_bytes(thread, samples, stacks);
      return;
    }
    const Cells& weights = samples["weight"];
    if (!length_of_each_) {
      double total = 0;
      for (std::size_t row = 0; row < weights.size(); ++row)
        total += weights.number(row).value_or(1);
      length_of_each_ = end_to_end_.length_of_each("samples", total);
    }
    for (std::size_t row = 0; row < samples.rows(); ++row) {
      const std::optional<StackId> stack = stack_at(samples["stack"], row, stacks);
      end_to_end_.add(thread, {}, scaled(weights.number(row).value_or(1), *length_of_each_), stack);
    }
  }

  const Meta& root_;
  std::optional<CpuScale> cpu_scale_;
  const ReadOptions& options_;
  ProfileBuilder& builder_;
  EndToEnd end_to_end_;
  std::optional<Duration> length_of_each_;
  Duration origin_{};
  /// How many milliseconds after the first process the present one started.
  double offset_ = 0;
  std::map<std::string_view, ProcessIndex> processes_;
  std::set<std::pair<ProcessIndex, std::uint64_t>> threads_;
};

}  // namespace
}  // namespace gecko

bool is_gecko(Input& input) { return input.has_key("meta") && input.has_key("threads"); }

bool is_firefox_processed(Input& input) {
  if (!is_gecko(input)) return false;
  bool processed = false;
  json::read(input, [&](json::Value root) {
    json::with_field(root, "meta", [&](json::Value meta) {
      processed = gecko::read_meta(meta).processed_version.has_value();
    });
  });
  return processed;
}

void read_gecko(Input& input, ProfileBuilder& builder) {
  builder.set_usual_time(kWallMetric);
  json::read(input, [&](json::Value root) {
    const std::deque<gecko::ProcessContent> processes = gecko::read_content(root, input);
    gecko::Importer importer(processes.front().meta, gecko::cpu_scale_of(processes),
                             input.options(), builder);
    for (const gecko::ProcessContent& process : processes) importer.add_process(process);
  });
}

}  // namespace stackwire
