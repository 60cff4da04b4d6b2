#include <fmt/core.h>

#include <array>
#include <random>

#include "profile/base/error.h"
#include "profile/base/scanning.h"
#include "profile/base/text.h"
#include "profile/query/function_matching.h"
#include "protocol/recording/recording.h"
#include "server/cli/commands/commands.h"
#include "server/cli/commands/gate.h"
#include "server/cli/commands/recording_lifetime.h"
#include "server/cli/terminal/progress.h"
#include "server/system/timed_run.h"

namespace stackwire::cli {
namespace {

constexpr Duration kDefaultMaxTime = std::chrono::minutes(1);
/// Without --max-time, slow commands run at least this many pairs, which is enough for a verdict.
constexpr std::size_t kMinPairsByDefault = 20;
constexpr std::size_t kMaxPairs = 5000;
/// The most recordings of each command that are kept for the function tables.
constexpr std::size_t kMaxExplainingRecordings = 5;

/// Runs the two commands in pairs.
///
/// Sampling slows some programs more than others, so the verdict comes from unsampled runs, and
/// recordings are made afterwards to explain it. Every run is recorded only when a filter selects
/// the total to compare.
class PairedRuns {
 public:
  explicit PairedRuns(const CompareOptions& options)
      : options_(options), filter_(options.sources.input.filter) {}

  Comparison compare() {
    const Assessment assessment = judge_pairs();
    // --fail-above may pass an inconclusive result, but not one with too few runs to be tested.
    if (options_.gate.fail_above && !assessment.measures.front().judgement.interval) {
      throw Error(
          fmt::format("--max-time ran out after {} of the {} pairs that a verdict needs. Set a "
                      "longer --max-time.",
                      assessment.runs_after, assessment.runs_needed()));
    }
    if (!asks_for_one_total(filter_) && options_.gate.table.top != 0)
      record_to_explain(assessment.verdict());
    if (selections_[kBefore].empty() || selections_[kAfter].empty()) return {assessment};
    return explain(assessment, selections_[kBefore], selections_[kAfter]);
  }

 private:
  Assessment judge_pairs() {
    const bool records = asks_for_one_total(filter_);
    std::array<std::vector<Measurements>, 2> runs;
    for (std::size_t pairs = 1;; ++pairs) {
      run_pair([&](std::size_t side) {
        runs[side].push_back(records ? record_to_judge(side) : time_plain_run(side));
      });
      Assessment so_far = assess(runs[kBefore], runs[kAfter], TestKind::sign,
                                 options_.gate.fail_above.value_or(kUsualLimit));
      // One more pair follows the plain runs, to be recorded.
      const bool may_go_on =
          has_time_for(records ? 1 : 2) || (!options_.max_time && pairs < kMinPairsByDefault);
      if (so_far.is_settled(options_.gate.fail_above.has_value()) || !may_go_on ||
          pairs == kMaxPairs)
        return so_far;
      const Measure& first = so_far.measures.front();
      progress_.show(fmt::format("{} pairs, {} {:+.1f}%", pairs, printable(first.name),
                                 100 * first.judgement.change));
    }
  }

  void record_to_explain(Verdict verdict) {
    const bool has_changed = verdict == Verdict::slower || verdict == Verdict::faster;
    try {
      do {
        progress_.show("recording both commands");
        run_pair([this](std::size_t side) { record_run(side); });
      } while (has_changed && selections_[kAfter].size() < kMaxExplainingRecordings &&
               has_time_for(1));
    } catch (const Error& error) {
      check_not_interrupted();
      log(LogLevel::warning,
          fmt::format("a recording failed, but the verdict is not affected: {}", error.what()));
    }
  }

  /// The order within each pair is random. That keeps the sign test exact for equal programs, even
  /// if the machine's load varies or one run affects the next.
  void run_pair(const std::function<void(std::size_t side)>& run) {
    const Timestamp start = monotonic_now();
    const std::size_t first = std::bernoulli_distribution()(random_) ? kBefore : kAfter;
    run(first);
    run(first == kBefore ? kAfter : kBefore);
    last_pair_ = monotonic_now() - start;
  }

  [[nodiscard]] bool has_time_for(int pairs) const {
    return monotonic_now() + pairs * last_pair_ <=
           start_ + options_.max_time.value_or(kDefaultMaxTime);
  }

  Measurements time_plain_run(std::size_t side) {
    const Timestamp deadline = monotonic_now() + options_.max_time.value_or(kMaxTime);
    bool is_late = false;
    const TimedRun run = run_timed(options_.commands[side], [&] {
      is_late = monotonic_now() > deadline;
      return is_late || is_interrupted();
    });
    check_not_interrupted();
    for (std::string_view errors = run.last_errors; !errors.empty();)
      log(LogLevel::info, fmt::format("{}: {}", side_name(side), take_line(errors)));
    check_succeeded(side, is_late ? std::nullopt : std::optional(run.status));
    return measurements_of(run.elapsed, run.cpu_time, run.peak_bytes);
  }

  Measurements record_to_judge(std::size_t side) {
    const std::shared_ptr<const Profile> profile = record_run(side);
    const Selection selection(*profile, filter_);
    check_not_empty(selection, fmt::format("the {} command", side_name(side)));
    return measurements_of(selection, filter_);
  }

  std::shared_ptr<const Profile> record_run(std::size_t side) {
    const bool is_first = selections_[side].empty();
    // When every run is recorded, this output is the only place that shows why a command fails.
    const bool shows_errors = is_first && asks_for_one_total(filter_);
    SourceOptions options = options_.sources;
    options.command = {"/bin/sh", "-c",
                       fmt::format("exec </dev/null >/dev/null{}; {}", shows_errors ? "" : " 2>&1",
                                   options_.commands[side])};
    options.wall |= filter_.metric == kWallMetric;
    options.native.memory |=
        is_block_metric(filter_.metric) || filter_.metric == kResidentGrowthMetric;
    options.input.filter = {};
    QuietSources sources(options, signals_,
                         profiles_.empty() ? terminal_frontend(options.input) : app::Frontend());
    Recording recording(sources.service, sources.service.targets.front(), sources.service.interval);
    release_sources(sources);
    wait_until_done(sources, signals_, options_.max_time, [] {});
    check_not_interrupted();
    check_succeeded(side, sources.command->exit_status());

    std::shared_ptr<const Profile> profile = std::move(recording).finish();
    if (selections_[side].size() < kMaxExplainingRecordings) {
      const Selection& selection =
          selections_[side].emplace_back(*profiles_.emplace_back(profile), filter_);
      if (is_first) show_warnings(selection.notices(), fmt::format("{}: ", side_name(side)));
    }
    return profile;
  }

  static std::string_view side_name(std::size_t side) { return side == kBefore ? "old" : "new"; }

  /// Throws if a run failed or timed out, so that it is not mistaken for a faster one.
  static void check_succeeded(std::size_t side, std::optional<int> status) {
    if (!status)
      throw Error(
          fmt::format("one run of the {} command took longer than --max-time", side_name(side)));
    if (*status != 0)
      throw Error(fmt::format("the {} command exited with status {}", side_name(side), *status));
  }

  bool is_interrupted() {
    signals_.wait({});
    return signals_.was_told_to_end() || signals_.saw_ctrl_c();
  }

  void check_not_interrupted() {
    if (is_interrupted()) throw Error("the comparison was interrupted");
  }

  const CompareOptions& options_;
  const Filter& filter_;
  Signals signals_;
  ProgressLine progress_{"comparing"};
  std::mt19937 random_{std::random_device()()};
  Timestamp start_ = monotonic_now();
  Duration last_pair_{};
  std::vector<std::shared_ptr<const Profile>> profiles_;
  std::array<std::vector<Selection>, 2> selections_;
};

}  // namespace

int compare(const CompareOptions& options) {
  const Comparison comparison = PairedRuns(options).compare();
  print_comparison(comparison, options.gate);
  return gate_status(comparison.assessment, options.gate);
}

}  // namespace stackwire::cli
