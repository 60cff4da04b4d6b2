#include "profile/formats/gecko/gecko.h"

#include <algorithm>
#include <set>

#include "profile/formats/gecko/content.h"
#include "profile/formats/gecko/stacks.h"
#include "profile/formats/reading/end_to_end.h"
#include "profile/formats/reading/parsing.h"

namespace stackwire {
namespace gecko {
namespace {

constexpr std::int64_t kLatestRawVersion = 36;
constexpr std::int64_t kLatestProcessedVersion = 70;

std::optional<Duration> from_milliseconds(double count) {
  return scaled(count, std::chrono::milliseconds(1));
}

/// Each sample's time in milliseconds.
std::vector<std::optional<double>> sample_times(const Table& samples) {
  const Cells& times = samples["time"];
  const Cells& deltas = samples["timeDeltas"];
  std::vector<std::optional<double>> result;
  long double sum = 0;
  for (std::size_t row = 0; row < samples.rows(); ++row) {
    const std::optional<double> delta = deltas.number(row);
    sum += delta.value_or(0);
    result.push_back(delta ? static_cast<double>(sum) : times.number(row));
  }
  return result;
}

/// How a thread's `weight` column is to be read.
enum class Weights : std::uint8_t {
  none,
  repeats,       ///< A row stands for that many samples in a row, as samply joins a wait's.
  milliseconds,  ///< A row lasts that long.
  totals,        ///< More than fit between the timestamps, which therefore are no times.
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
  // The first and last rows may reach outside the timestamps.
  const double span = times.back().value_or(0) - times.front().value_or(0);
  const double inside =
      extra - weights.number(0).value_or(1) - weights.number(times.size() - 1).value_or(1);
  return span <= 0 || inside * interval > 2 * span ? Weights::totals : Weights::repeats;
}

class Importer {
 public:
  Importer(const Meta& root, const ReadOptions& options, ProfileBuilder& builder)
      : root_(root), options_(options), builder_(builder), end_to_end_(builder) {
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
    const Pacing unweighted = root_.by_gecko ? Pacing::marks_idle : Pacing::observed;
    const ThreadIndex thread =
        make_thread(meta, content, weights == Weights::none ? unweighted : Pacing::stated);
    if (content.has_allocations)
      builder_.warn("Allocation samples are not CPU time, and were left out.");

    if (weights == Weights::totals) {
      add_totals(thread, content.samples, stacks);
      return;
    }
    add_samples(thread, content.samples, times, weights, meta.interval, stacks);
    for (const double pause : content.pauses.empty() ? process.pauses : content.pauses) {
      const auto time = timestamp(pause);
      if (time && !times.empty() && pause > times.front() && pause < times.back()) {
        builder_.add_sample(thread, {.time = *time, .weight = 0});
      }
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

  /// A null stack is idle.
  static std::optional<StackId> stack_at(const Cells& column, std::size_t row, Stacks& stacks) {
    if (!column.number(row)) return StackId::idle;
    const std::optional<Stacks::Entry> entry = stacks.sampled(column.index(row));
    if (!entry) return std::nullopt;

    return entry->stack;
  }

  void add_samples(ThreadIndex thread, const Table& samples,
                   const std::vector<std::optional<double>>& times, Weights weights,
                   double interval, Stacks& stacks) {
    constexpr double kJitterIntervals = 3;
    const Cells& stack_column = samples["stack"];
    const Cells& weight_column = samples["weight"];
    const Cells& cpu_column = samples["threadCPUDelta"];
    bool has_waits = false;
    for (std::size_t row = 0; row < times.size(); ++row) {
      const std::optional<Timestamp> time = timestamp(times[row]);
      if (!time) {
        builder_.lose(loss::kBadRecord);
        continue;
      }
      double length = weight_column.number(row).value_or(1);
      if (weights == Weights::repeats) {
        // samply stamps a joined row with the end of its wait, whose start is the row before.
        has_waits |= length > 1 && cpu_column.number(row) == 0;
        const double reach = std::max(length, weight_column.number(row + 1).value_or(1));
        const double gap = row + 1 < times.size() ? times[row + 1].value_or(0) - *times[row] : -1;
        const bool joined = gap >= 0 && gap < (reach + kJitterIntervals) * interval;
        length = joined ? gap : cpu_column.number(row) == 0 ? interval : length * interval;
      }
      Sample sample{.time = *time};
      if (weights != Weights::none)
        sample.duration = from_milliseconds(length).value_or(Duration(-1));
      const std::optional<StackId> stack = stack_at(stack_column, row, stacks);
      add_or_lose(builder_, thread, sample, stack);
    }
    if (has_waits)
      builder_.warn(
          "Waiting threads were sampled too, so these times are wall-clock time, not CPU time.");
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
  json::read(input, [&](json::Value root) {
    const std::deque<gecko::ProcessContent> processes = gecko::read_content(root, input);
    gecko::Importer importer(processes.front().meta, input.options(), builder);
    for (const gecko::ProcessContent& process : processes) importer.add_process(process);
  });
}

}  // namespace stackwire
