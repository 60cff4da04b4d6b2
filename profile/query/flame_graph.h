#pragma once

#include <array>

#include "profile/model/profile.h"

namespace stackwire {

/// The part of a call tree that is worth drawing: all threads merged, and idle time left out.
struct FlameGraph {
  /// One time for each profile that it is made of.
  using Times = std::array<Duration, 2>;

  struct Bar {
    /// The same for the same profiles, whatever the focus and the limits. The root's is 0.
    std::uint32_t id = 0;
    /// The place of its caller in `bars`. The first bar has none.
    std::size_t caller = 0;
    FunctionView function;
    Times self{};
    Times total{};
    /// The total of the callees that have no bar.
    Times pruned{};
    bool matches = false;
    bool pruned_matches = false;
  };

  /// Callers first: the path to the focus, the focus, and what it calls.
  std::vector<Bar> bars;
  std::size_t focus = 0;
  Times busy{};
  /// The time in and under the functions that match, anywhere in the whole tree.
  Times matched{};
};

struct FlameOptions {
  /// The id of the bar that is zoomed to.
  std::uint32_t focus = 0;
  /// For `name_contains`. If it is empty, nothing matches.
  std::string search;
  /// Under the focus. The widest are kept, and none that is below a pixel on a wide screen.
  std::size_t max_bars = 1500;
  /// Under the focus, and above it.
  std::size_t max_depth = 256;
};

/// Of one profile, or of two on one tree. The names in it are the profiles' own, so those must
/// outlive it. Nothing if no bar has the id of the focus.
std::optional<FlameGraph> make_flame_graph(const Profile& profile, const Profile* before,
                                           const FlameOptions& options);

/// Whether `text` is in the function's name, in either case of ASCII.
bool name_contains(std::string_view name, std::string_view text);

/// The flame graph of docs/http-api.md. With `compared`, each time has a twin for "before".
std::string flame_json(const FlameGraph& graph, bool compared);

}  // namespace stackwire
