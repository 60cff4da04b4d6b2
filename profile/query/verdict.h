#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace stackwire {

enum class Verdict : std::uint8_t { slower, faster, same, unsure };

std::string_view to_string(Verdict verdict);

/// The two-sided confidence of every interval: equal programs are called slower once in 100 times.
inline constexpr double kConfidence = 0.98;
/// With fewer runs a side, their spread says too little.
inline constexpr std::size_t kFewestRuns = 3;
/// The change that `same` rules out, unless the user gives a limit.
inline constexpr double kUsualLimit = 0.1;

/// What several runs a side say about a total. Changes are shares: 0.1 is 10% more.
struct Judgement {
  Verdict verdict = Verdict::unsure;
  /// The ratio of the geometric means, less 1.
  double change = 0;
  /// The lowest and the highest change that the runs allow, if there are enough of them.
  std::optional<std::pair<double, double>> interval;
  /// For `unsure`, about how many runs a side would decide.
  std::size_t runs_needed = 0;
};

/// Welch's t-test on the logarithms of the totals, which must be positive. A machine's noise
/// multiplies times, so logarithms make it even. The verdict is `same` if the interval holds no
/// change, and lies within `limit` on both sides.
Judgement judge(std::span<const double> before, std::span<const double> after, double limit);

/// Whether Welch's t-test finds the means of these runs to differ. With too few runs, it does not.
bool means_differ(std::span<const double> before, std::span<const double> after);

}  // namespace stackwire
