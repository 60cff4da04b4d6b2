#include "profile/query/verdict.h"

#include <algorithm>
#include <array>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "profile/base/check.h"

namespace stackwire {
namespace {

struct Spread {
  double runs = 0;
  double mean = 0;
  double variance = 0;
};

Spread spread_of(std::span<const double> values) {
  Spread spread{static_cast<double>(values.size())};
  spread.mean = std::accumulate(values.begin(), values.end(), 0.0) / spread.runs;
  for (const double value : values) {
    spread.variance += std::pow(value - spread.mean, 2) / std::max(spread.runs - 1, 1.0);
  }
  return spread;
}

/// A machine's noise multiplies times, and taking logarithms makes it additive.
Spread spread_of_logarithms(std::span<const double> values) {
  std::vector<double> logarithms(values.size());
  std::ranges::transform(values, logarithms.begin(), [](double value) { return std::log(value); });
  return spread_of(logarithms);
}

/// Half the width of the interval around the difference of two means. The degrees of freedom are
/// those of the Welch-Satterthwaite equation.
double margin_of(const Spread& before, const Spread& after, double error_rate) {
  const double a = before.variance / before.runs;
  const double b = after.variance / after.runs;
  if (a + b == 0) return 0;
  const double freedom =
      std::pow(a + b, 2) / (a * a / (before.runs - 1) + b * b / (after.runs - 1));
  return std::sqrt(a + b) * quantile(boost::math::students_t(freedom), 1 - error_rate / 2);
}

/// The number of runs per side that would bring the margin below `wanted`, if the variance stays
/// the same.
std::size_t runs_for_margin(Spread before, Spread after, double wanted, double error_rate) {
  constexpr double kMostRunsAdvised = 1000;
  double runs = std::min(before.runs, after.runs);
  do {
    before.runs = after.runs = runs = std::ceil(runs * 1.1);
  } while (runs < kMostRunsAdvised && margin_of(before, after, error_rate) >= wanted);
  return static_cast<std::size_t>(runs);
}

Judgement estimate_from_groups(std::span<const double> before, std::span<const double> after,
                               const JudgingRule& rule) {
  constexpr std::size_t kFewestRuns = 3;
  constexpr std::size_t kRunsToStartWith = 5;
  const Spread earlier = spread_of_logarithms(before);
  const Spread later = spread_of_logarithms(after);
  const double change = later.mean - earlier.mean;
  Judgement estimate{.before = std::exp(earlier.mean),
                     .after = std::exp(later.mean),
                     .change = std::expm1(change),
                     .runs_needed = kRunsToStartWith};
  if (std::min(before.size(), after.size()) < kFewestRuns) return estimate;
  const double margin = margin_of(earlier, later, rule.error_rate);
  const double room = std::log1p(rule.limit) - std::abs(change);
  estimate.interval = {std::expm1(change - margin), std::expm1(change + margin)};
  estimate.runs_needed =
      runs_for_margin(earlier, later, std::max(room, std::abs(change)), rule.error_rate);
  return estimate;
}

/// Whether so few of the pairs lie on one side of a change that it cannot be their true median.
///
/// If it were, each pair would fall on either side as a fair coin does. The evidence against that
/// is the likelihood ratio of a biased coin, averaged over Jeffreys' prior on the bias. For a fair
/// coin this ratio is a martingale with mean 1. So by Ville's inequality, the chance that it ever
/// reaches 1 / `error_rate` is at most `error_rate`, however often it is looked at.
bool is_too_lopsided(std::size_t few, std::size_t pairs, double error_rate) {
  const auto k = static_cast<double>(few);
  const auto n = static_cast<double>(pairs);
  const double log_ratio = n * std::numbers::ln2 + std::lgamma(k + 0.5) + std::lgamma(n - k + 0.5) -
                           std::lgamma(n + 1) - std::log(std::numbers::pi);
  return log_ratio >= -std::log(error_rate);
}

double median_of_positive(std::vector<double> values) {
  std::ranges::sort(values);
  return std::sqrt(values[(values.size() - 1) / 2] * values[values.size() / 2]);
}

Judgement estimate_from_pairs(std::span<const double> before, std::span<const double> after,
                              const JudgingRule& rule) {
  const std::size_t pairs = before.size();
  std::vector<double> ratios(pairs);
  std::ranges::transform(after, before, ratios.begin(), std::divides());
  std::ranges::sort(ratios);
  Judgement estimate{.before = median_of_positive({before.begin(), before.end()}),
                     .after = median_of_positive({after.begin(), after.end()}),
                     .change = median_of_positive(ratios) - 1};
  if (!is_too_lopsided(0, pairs, rule.error_rate)) {
    estimate.runs_needed = pairs;
    while (!is_too_lopsided(0, estimate.runs_needed, rule.error_rate)) ++estimate.runs_needed;
    return estimate;
  }
  std::size_t outside = (pairs - 1) / 2;
  while (!is_too_lopsided(outside, pairs, rule.error_rate)) --outside;
  estimate.interval = {ratios[outside] - 1, ratios[pairs - 1 - outside] - 1};
  return estimate;
}

Verdict verdict_on(const Judgement& estimate, const JudgingRule& rule) {
  // Two builds of the same source differ by about this much, because of code and data layout.
  constexpr double kNegligible = 0.01;
  // Rounding must not make runs that are all equal differ.
  constexpr double kRounding = 1e-12;
  const double unresolved = rule.resolution / estimate.before;
  const double tolerated = std::max(rule.limit, unresolved) + kRounding;
  const Verdict changed = estimate.change > 0 ? Verdict::slower : Verdict::faster;
  if (rule.test == TestKind::none)
    return std::abs(estimate.change) > tolerated ? changed : Verdict::same;
  if (!estimate.interval) return Verdict::unsure;
  const auto [low, high] = *estimate.interval;
  const double negligible = std::max(std::min(kNegligible, rule.limit), unresolved) + kRounding;
  if ((low > 0 || high < 0) && std::abs(estimate.change) > negligible) return changed;
  return std::max(-low, high) <= tolerated ? Verdict::same : Verdict::unsure;
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  constexpr std::array<std::string_view, 4> kNames = {"slower", "faster", "same", "unsure"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

std::string_view to_string(TestKind test) {
  constexpr std::array<std::string_view, 3> kNames = {"none", "welch", "sign"};
  return kNames.at(static_cast<std::size_t>(test));
}

Judgement judge(std::span<const double> before, std::span<const double> after,
                const JudgingRule& rule) {
  STACKWIRE_ASSERT(rule.test != TestKind::sign || before.size() == after.size());
  Judgement judgement = rule.test == TestKind::sign ? estimate_from_pairs(before, after, rule)
                                                    : estimate_from_groups(before, after, rule);
  judgement.verdict = verdict_on(judgement, rule);
  if (judgement.verdict != Verdict::unsure) judgement.runs_needed = 0;
  return judgement;
}

bool means_differ(std::span<const double> before, std::span<const double> after) {
  if (std::min(before.size(), after.size()) < 2) return false;
  const Spread earlier = spread_of(before);
  const Spread later = spread_of(after);
  return std::abs(later.mean - earlier.mean) > margin_of(earlier, later, 1 - kConfidence);
}

}  // namespace stackwire
