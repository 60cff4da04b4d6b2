#include "profile/query/diff.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "profile/query/function_matching.h"
#include "profile/query/merged_tree.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kMetricsDiffer{"metrics_differ",
                                        "This compares two different metrics: {} before, {} after. "
                                        "Record both sides with the same profiler."};

/// Finds the cost that only moved. `tree` has the mean of each side.
///
/// Inlining, splitting and renaming make a call appear or vanish under a caller that exists on both
/// sides. So the cost that such calls lose is offset against what that caller and its other such
/// calls gain, and vice versa. Calls that exist on both sides keep their own changes.
std::vector<double> moved_by_row(const MergedTree& tree, std::size_t rows) {
  // An inlined call can still have a few samples in a copy that was not inlined.
  constexpr std::int64_t kGoneAtOneIn = 20;
  std::vector<std::uint32_t> staying_caller(tree.size());
  std::map<std::uint32_t, std::map<std::uint32_t, double>> growth_under;
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    const MergedTree::Node& node = tree[id];
    const auto [less, more] = std::minmax(node.total[kBefore], node.total[kAfter]);
    staying_caller[id] = less > more / kGoneAtOneIn ? id : staying_caller[node.caller];
    const std::int64_t growth = node.self[kAfter] - node.self[kBefore];
    if (growth != 0) growth_under[staying_caller[id]][node.row] += static_cast<double>(growth);
  }
  std::vector<double> moved(rows);
  for (const auto& [caller, growths] : growth_under) {
    double gained = 0;
    double lost = 0;
    for (const auto& [row, growth] : growths) (growth > 0 ? gained : lost) += std::abs(growth);
    for (const auto& [row, growth] : growths) {
      if (growth != 0) moved[row] += growth * std::min(gained, lost) / (growth > 0 ? gained : lost);
    }
  }
  return moved;
}

/// The variance of each row's self cost. The number of samples that fall in a function varies about
/// as a Poisson count does. A cost that was not sampled, as that of a span, is exact.
std::vector<double> self_variances(const Selection& run, std::span<const SelfAndTotal> costs,
                                   std::span<const std::uint32_t> row_of) {
  // Waits are timed, so even a single one has no sampling error.
  if (run.metric().name == kWaitMetric) return std::vector<double>(costs.size());
  std::vector<double> variances;
  variances.reserve(costs.size());
  for (const auto& [self, total] : costs) {
    const auto samples = static_cast<double>(self.samples);
    variances.push_back(samples == 0 ? 0 : std::pow(static_cast<double>(self.amount), 2) / samples);
  }
  // Blocks state their variance. A large one is always sampled, and so is exact.
  std::map<std::uint32_t, double> stated;
  for (const ThreadIndex thread : run.threads()) {
    if (!run.is_given_by_blocks(thread, run.metric_id())) continue;
    for (const Block& block : run.blocks_of_metric(thread, run.metric_id())) {
      if (block.stack == StackId::idle) continue;
      stated[row_of[index_of(run.profile().function_of(block.stack))]] +=
          static_cast<double>(std::max<std::int64_t>(block.variance, 0)) * 1024 * 1024;
    }
  }
  for (const auto& [row, variance] : stated) variances[row] = variance;
  return variances;
}

/// One run's part of a mean. Each run rounds at another point, so that small counts do not all
/// round down: the parts of an amount that every run has add up to exactly that amount.
std::int64_t part_of_mean(std::int64_t amount, std::size_t run, std::size_t runs) {
  const std::int64_t part =
      (std::abs(amount) + static_cast<std::int64_t>(run)) / static_cast<std::int64_t>(runs);
  return amount < 0 ? -part : part;
}

/// The costs of the matched functions in each run of both sides.
class RunCosts {
 public:
  RunCosts(std::span<const Selection> before, std::span<const Selection> after)
      : functions_(match_functions(before, after)) {
    for (const std::size_t side : {kBefore, kAfter}) {
      const std::span<const Selection> runs = side == kBefore ? before : after;
      for (std::size_t run = 0; run < runs.size(); ++run) {
        const Profile& profile = runs[run].profile();
        std::vector<Cost> self = stack_costs(runs[run]);
        costs_[side].push_back(
            row_costs(profile, self, functions_.row_of[side][run], functions_.rows.size()));
        variances_[side].push_back(
            self_variances(runs[run], costs_[side].back(), functions_.row_of[side][run]));
        double& total = totals_[side].emplace_back();
        for (Cost& cost : self) {
          total += static_cast<double>(cost.amount);
          cost.amount = part_of_mean(cost.amount, run, runs.size());
        }
        tree_.add(profile, self, functions_.row_of[side][run], side);
      }
    }
    tree_.sum_up();
  }

  [[nodiscard]] std::int64_t mean_total(std::size_t side) const {
    return std::llround(std::reduce(totals_[side].begin(), totals_[side].end()) /
                        static_cast<double>(totals_[side].size()));
  }

  [[nodiscard]] std::vector<Diff::Row> rows() const {
    const std::vector<double> moved = moved_by_row(tree_, functions_.rows.size());
    std::vector<Diff::Row> rows;
    for (std::size_t i = 0; i < functions_.rows.size(); ++i) {
      const auto has_cost = [i](const auto& run) { return !run[i].total.is_zero(); };
      if (std::ranges::none_of(costs_[kBefore], has_cost) &&
          std::ranges::none_of(costs_[kAfter], has_cost))
        continue;
      Diff::Row& row = rows.emplace_back(Diff::Row{
          functions_.rows[i], means(i, &SelfAndTotal::self), means(i, &SelfAndTotal::total)});
      const std::int64_t growth = row.self.growth();
      row.moved =
          std::clamp<std::int64_t>(std::llround(moved[i]), std::min<std::int64_t>(growth, 0),
                                   std::max<std::int64_t>(growth, 0));
      row.within_noise = is_noise(i);
    }
    return rows;
  }

 private:
  [[nodiscard]] Diff::Change means(std::size_t row, Cost SelfAndTotal::* cost) const {
    const auto mean = [&](const auto& runs) {
      // The remainders are added apart, as the sum of the amounts could overflow.
      std::int64_t whole = 0;
      double remainders = 0;
      for (const auto& run : runs) {
        whole += (run[row].*cost).amount / std::ssize(runs);
        remainders += static_cast<double>((run[row].*cost).amount % std::ssize(runs));
      }
      return whole + std::lround(remainders / static_cast<double>(runs.size()));
    };
    return {mean(costs_[kBefore]), mean(costs_[kAfter])};
  }

  [[nodiscard]] bool is_noise(std::size_t row) const {
    if (costs_[kBefore].size() == 1 || costs_[kAfter].size() == 1) {
      for (std::size_t before = 0; before < costs_[kBefore].size(); ++before) {
        for (std::size_t after = 0; after < costs_[kAfter].size(); ++after) {
          const std::int64_t growth =
              costs_[kAfter][after][row].self.amount - costs_[kBefore][before][row].self.amount;
          const double error =
              std::sqrt(variances_[kBefore][before][row] + variances_[kAfter][after][row]);
          if (std::abs(static_cast<double>(growth)) > 2 * error) return false;
        }
      }
      return true;
    }
    std::array<std::vector<double>, 2> amounts;
    for (const std::size_t side : {kBefore, kAfter}) {
      for (const auto& run : costs_[side])
        amounts[side].push_back(static_cast<double>(run[row].self.amount));
    }
    return !means_differ(amounts[kBefore], amounts[kAfter]);
  }

  MatchedFunctions functions_;
  /// By side, then by run. The costs are then by row.
  std::array<std::vector<std::vector<SelfAndTotal>>, 2> costs_;
  std::array<std::vector<std::vector<double>>, 2> variances_;
  std::array<std::vector<double>, 2> totals_;
  MergedTree tree_;
};

Diff diff_of(std::span<const Selection> before, std::span<const Selection> after) {
  const RunCosts costs(before, after);
  Diff diff{.metric = after.front().metric(),
            .functions = costs.rows(),
            .runs_before = before.size(),
            .runs_after = after.size()};
  diff.total = {costs.mean_total(kBefore), costs.mean_total(kAfter)};
  if (const std::string& earlier = before.front().metric().name; earlier != diff.metric.name) {
    diff.diagnostics.push_back(kMetricsDiffer(earlier, diff.metric.name));
  }
  std::ranges::stable_sort(diff.functions, {}, [](const Diff::Row& row) {
    return std::tuple(-std::abs(row.self.growth()), -row.self.growth(),
                      -std::abs(row.total.growth()), -row.self.after,
                      std::tie(row.function.name, row.function.url, row.function.line));
  });
  return diff;
}

}  // namespace

Diff make_diff(const Selection& before, const Selection& after) {
  return diff_of({&before, 1}, {&after, 1});
}

Diff diff_of_runs(std::span<const Selection> before, std::span<const Selection> after,
                  Verdict verdict) {
  Diff diff = diff_of(before, after);
  std::ranges::stable_sort(diff.functions, std::greater(), [verdict](const Diff::Row& row) {
    const std::int64_t growth = row.own_growth();
    const bool explains =
        verdict == Verdict::slower ? growth > 0 : verdict == Verdict::faster && growth < 0;
    return std::pair(explains, std::abs(growth));
  });
  return diff;
}

}  // namespace stackwire
