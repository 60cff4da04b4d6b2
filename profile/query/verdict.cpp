#include "profile/query/verdict.h"

#include <algorithm>
#include <array>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>
#include <vector>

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

Spread spread_of_logarithms(std::span<const double> values) {
  std::vector<double> logarithms(values.size());
  std::ranges::transform(values, logarithms.begin(), [](double value) { return std::log(value); });
  return spread_of(logarithms);
}

/// Half the width of the interval around the difference of two means. The degrees of freedom are
/// those of the Welch-Satterthwaite equation.
double margin_of(const Spread& before, const Spread& after) {
  const double a = before.variance / before.runs;
  const double b = after.variance / after.runs;
  if (a + b == 0) return 0;
  const double freedom =
      std::pow(a + b, 2) / (a * a / (before.runs - 1) + b * b / (after.runs - 1));
  return std::sqrt(a + b) * quantile(boost::math::students_t(freedom), (1 + kConfidence) / 2);
}

/// The runs a side after which the margin would be below `wanted`, if the spread stays as it is.
std::size_t runs_for_margin(Spread before, Spread after, double wanted) {
  constexpr double kMostRunsAdvised = 1000;
  double runs = std::min(before.runs, after.runs);
  do {
    before.runs = after.runs = runs = std::ceil(runs * 1.1);
  } while (runs < kMostRunsAdvised && margin_of(before, after) >= wanted);
  return static_cast<std::size_t>(runs);
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  constexpr std::array<std::string_view, 4> kNames = {"slower", "faster", "same", "unsure"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

Judgement judge(std::span<const double> before, std::span<const double> after, double limit) {
  constexpr std::size_t kRunsToStartWith = 5;
  const Spread earlier = spread_of_logarithms(before);
  const Spread later = spread_of_logarithms(after);
  const double change = later.mean - earlier.mean;
  Judgement judgement{.change = std::expm1(change)};
  if (std::min(before.size(), after.size()) < kFewestRuns) {
    judgement.runs_needed = kRunsToStartWith;
    return judgement;
  }
  // Rounding must not make runs that are all equal differ.
  const double margin = std::max(margin_of(earlier, later), 1e-12);
  const double room = std::log1p(limit) - std::abs(change);
  judgement.interval = {std::expm1(change - margin), std::expm1(change + margin)};
  if (std::abs(change) > margin) {
    judgement.verdict = change > 0 ? Verdict::slower : Verdict::faster;
  } else if (margin <= std::max(room, 1e-12)) {
    judgement.verdict = Verdict::same;
  } else {
    judgement.runs_needed = runs_for_margin(earlier, later, std::max(room, std::abs(change)));
  }
  return judgement;
}

bool means_differ(std::span<const double> before, std::span<const double> after) {
  if (std::min(before.size(), after.size()) < 2) return false;
  const Spread earlier = spread_of(before);
  const Spread later = spread_of(after);
  return std::abs(later.mean - earlier.mean) > margin_of(earlier, later);
}

}  // namespace stackwire
