#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace stackwire {

enum class Verdict : std::uint8_t { slower, faster, same, unsure };

std::string_view to_string(Verdict verdict);

/// How the interval of a change is found. That depends on how the runs were made.
enum class TestKind : std::uint8_t {
  /// Each side has one run, so the change is taken as it is.
  none,
  /// Welch's t-test on logarithms, for two groups of runs whose number was fixed beforehand.
  welch,
  /// A sequential sign test, for pairs of runs. Its interval stays valid when checked after every
  /// pair.
  sign,
};

std::string_view to_string(TestKind test);

/// The probability that all the intervals of a comparison contain their true changes.
inline constexpr double kConfidence = 0.98;
/// The change that `same` rules out, unless the user gives a limit.
inline constexpr double kUsualLimit = 0.1;

/// How runs are judged. Changes are fractions: 0.1 is 10% more.
struct JudgingRule {
  TestKind test = TestKind::welch;
  /// The change that `same` rules out.
  double limit = kUsualLimit;
  /// The chance that the interval misses the true change.
  double error_rate = 1 - kConfidence;
  /// A difference up to this size, in the unit of the values, counts as none.
  double resolution = 0;
};

/// The result of the statistical test on one cost of two programs.
struct Judgement {
  Verdict verdict = Verdict::unsure;
  /// The typical value of each side: the median for pairs, and else the geometric mean.
  double before = 0;
  double after = 0;
  /// The change as a fraction of `before`. For pairs it is the median of their changes.
  double change = 0;
  /// The confidence interval of the change, if there are enough runs.
  std::optional<std::pair<double, double>> interval;
  /// For `unsure`, about how many runs of each program would give a verdict, or 0 if that is
  /// unknown.
  std::size_t runs_needed = 0;
};

/// Judges positive values. For `TestKind::sign`, those with the same index are a pair.
///
/// The verdict is `slower` or `faster` if the interval lies on one side of zero and the change is
/// not negligible. Otherwise it is `same` if the interval lies within the limit on both sides.
Judgement judge(std::span<const double> before, std::span<const double> after,
                const JudgingRule& rule);

/// Whether Welch's t-test finds the means of these runs to differ. With too few runs, it does not.
bool means_differ(std::span<const double> before, std::span<const double> after);

}  // namespace stackwire
