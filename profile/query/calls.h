#pragma once

#include "profile/query/totals.h"

/// The optional parts of a report, in addition to its flat list of functions.
namespace stackwire {

struct CallQuestions {
  bool tree = false;
  /// A function's name, or a short form of it. `lines_of` may also be the end of a file's path.
  /// Each is empty if the question is not asked.
  std::string callers_of, lines_of;
  /// Whether the report lists waits even if its metric is not `wait` or `await`.
  bool waits = true;
  bool stalls = false;
  bool summary = false;
  /// The folders that hold the program's own code, as in `Filter::own_paths`.
  std::vector<std::string> own_paths;

  [[nodiscard]] bool any() const { return tree || !callers_of.empty() || !lines_of.empty(); }
};

struct CallAnswers {
  struct TreeRow {
    /// The index in `functions`, or `kNoKey` for the root.
    std::uint32_t function = kNoKey;
    std::uint32_t depth = 0;
    std::int64_t self = 0;
    std::int64_t total = 0;
  };
  /// A function, and the cost of the samples in which the call from or to it was made.
  struct Neighbour {
    std::uint32_t function = 0;
    std::int64_t total = 0;
  };
  /// The functions that match a name, and their combined cost.
  struct Subject {
    std::vector<std::uint32_t> functions;
    SelfAndTotal cost;
  };
  struct Neighbours {
    Subject subject;
    /// The most costly first. As in pprof, a function's calls of itself are left out.
    std::vector<Neighbour> callers, callees;
  };
  struct LineRow {
    std::string url;
    /// Counts from 1. It is 0 for the samples whose line is not known.
    std::uint32_t line = 0;
    SelfAndTotal cost;
    /// Whether the line is in the program's own code.
    bool is_own = false;
  };
  struct Lines {
    Subject subject;
    /// By file, then by line.
    std::vector<LineRow> rows;
    /// Whether the question named a file, and not a function.
    bool is_of_file = false;
  };

  std::vector<Function> functions;
  /// Depth first, the most costly callee first. Empty unless it was asked for.
  std::vector<TreeRow> tree;
  std::optional<Neighbours> neighbours;
  std::optional<Lines> lines;
};

/// `self` is the result of `stack_costs`. Throws an `Error` that lists the nearest names if no
/// sampled function has a name that is asked about.
CallAnswers answer_calls(const Profile& profile, std::span<const Cost> self,
                         const CallQuestions& questions);

}  // namespace stackwire
