#pragma once

#include "profile/query/totals.h"

namespace stackwire {

/// A line of source, or a whole function if its lines are not known.
struct LineCost {
  Function function;
  /// Counts from 1, and is 0 if it is not known.
  std::uint32_t line = 0;
  Cost self;
  Cost total;

  /// "file:line", or else the function's name.
  [[nodiscard]] std::string name() const;
};

/// The cost of each line of the functions that `is_counted` has by `FunctionId`, by self cost and
/// most first. A sample's self cost goes to its innermost frame that is counted. `self` is the
/// result of `stack_costs`.
std::vector<LineCost> line_costs(const Profile& profile, std::span<const Cost> self,
                                 const std::vector<bool>& is_counted);

/// The breakdown of the wall time in which any thread was watched. The parts add up to that time.
struct WallTime {
  /// At least one thread was on a CPU.
  Duration running{};
  /// Every thread was blocked.
  Duration waiting{};
  /// A thread could have run, and none did.
  Duration kept_from_running{};

  [[nodiscard]] Duration whole() const { return running + waiting + kept_from_running; }
};

/// The processes that have the same title.
struct CommandCost {
  std::string title;
  std::size_t processes = 0;
  /// In the selection's metric.
  std::int64_t total = 0;
  /// The command's share of wall time. Each moment is divided among the runnable processes. While
  /// all are blocked, it goes to the one that started last. It is set only if several programs ran.
  std::optional<Duration> wall;
};

/// The overview at the top of a report: wall time, commands and the program's own costliest lines.
struct Summary {
  /// Known only from context switches.
  std::optional<WallTime> wall;
  /// By wall time, or else by total, most first.
  std::vector<CommandCost> commands;
  std::vector<LineCost> own_lines;
};

/// `self` is the result of `stack_costs`, and `own_paths` is passed to `own_functions`.
Summary make_summary(const Selection& selection, std::span<const Cost> self,
                     std::span<const std::string> own_paths);

}  // namespace stackwire
