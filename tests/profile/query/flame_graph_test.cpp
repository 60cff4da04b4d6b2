#include <gmock/gmock.h>

#include "profile/query/flame_graph.h"
#include "tests/support/profiles.h"

namespace stackwire {
namespace {

constexpr std::int64_t kMillisecond = 1'000'000;

/// "name=total" for each bar in milliseconds, with "+pruned" where there is any.
std::string bars_of(const FlameGraph& graph, std::size_t side = 0) {
  std::string text;
  for (const FlameGraph::Bar& bar : graph.bars) {
    text += std::string(bar.function.name) + '=' + std::to_string(bar.total[side] / kMillisecond);
    if (const auto pruned = bar.pruned[side] / kMillisecond) text += '+' + std::to_string(pruned);
    text += ' ';
  }
  return text;
}

Profile flame_example() {
  return testing::profile_of(
      {{0, "a;b"}, {1000, "a;b"}, {2000, "a;b;b"}, {3000, ""}, {4000, "a;c;B"}, {5000, "a;c"}});
}

TEST(FlameGraph, PrunedTimeStaysWithItsCaller) {
  const Profile profile = flame_example();
  EXPECT_EQ(bars_of(*make_flame_graph(profile, nullptr, {.max_bars = 2})), "all=5 a=5+2 b=3+1 ");
  EXPECT_EQ(bars_of(*make_flame_graph(profile, nullptr, {.max_depth = 1})), "all=5 a=5+5 ");
}

TEST(FlameGraph, ZoomingShowsPrunedBars) {
  const Profile profile = flame_example();
  const std::uint64_t c = make_flame_graph(profile, nullptr, {.max_bars = 3})->bars.back().id;
  const FlameGraph zoomed = *make_flame_graph(profile, nullptr, {.focus = c, .max_bars = 3});
  EXPECT_EQ(bars_of(zoomed), "all=5 a=5 c=2 B=1 ");
  EXPECT_EQ(zoomed.focus, 2);
}

TEST(FlameGraph, SearchCountsRecursionOnceAndFindsWhatIsPruned) {
  const Profile profile = flame_example();
  const FlameGraph graph = *make_flame_graph(profile, nullptr, {.search = "b", .max_bars = 1});
  EXPECT_EQ(graph.matched[0], 4 * kMillisecond);
  EXPECT_FALSE(graph.bars.back().matches);
  EXPECT_TRUE(graph.bars.back().pruned_matches);
}

TEST(FlameGraph, AComparisonShowsFunctionsThatAreOnlyInTheBaseline) {
  const Profile before = testing::profile_of({{0, "a;old"}, {1000, "a;old"}});
  const Profile after = testing::profile_of({{0, "a;new"}});
  const Selection baseline(before);
  const FlameGraph graph = *make_flame_graph(after, &baseline, {});
  EXPECT_EQ(bars_of(graph, 0), "all=1 a=1 old=0 new=1 ");
  EXPECT_EQ(bars_of(graph, 1), "all=2 a=2 old=2 new=0 ");
}

TEST(FlameGraph, AVeryDeepStackIsCut) {
  std::string stack = "f";
  for (int depth = 1; depth < 100'000; ++depth) stack += ";f";
  const Profile profile = testing::profile_of({{0, stack}});
  EXPECT_EQ(make_flame_graph(profile, nullptr, {})->bars.size(), 257);
  std::uint64_t deepest = 0;
  for (int zooms = 0; zooms < 2; ++zooms)
    deepest = make_flame_graph(profile, nullptr, {.focus = deepest})->bars.back().id;
  EXPECT_EQ(make_flame_graph(profile, nullptr, {.focus = deepest})->bars.size(), 513);
}

TEST(FlameGraph, ABarIdFindsTheSameCallPathInAnotherProfile) {
  const Profile first = testing::profile_of({{0, "a;b"}, {1000, "a;b"}});
  const Profile second = testing::profile_of({{0, "c;b"}, {1000, "a;b"}, {2000, "c;d"}});
  const Selection later(second, {.from = std::chrono::milliseconds(2)});
  for (const bool inverted : {false, true}) {
    const std::uint64_t id =
        make_flame_graph(first, nullptr, {.inverted = inverted})->bars.back().id;
    const FlameOptions zoom{.focus = id, .inverted = inverted};
    EXPECT_EQ(bars_of(*make_flame_graph(second, nullptr, zoom)),
              inverted ? "all=3 b=2 a=1 " : "all=3 a=1 b=1 ");
    EXPECT_FALSE(make_flame_graph(later, nullptr, zoom));
  }
}

TEST(FlameGraph, ZoomingIntoNarrowCallsGroupsThemUnderOneBar) {
  const Profile profile = flame_example();
  const std::uint64_t a = make_flame_graph(profile, nullptr, {})->bars[1].id;
  EXPECT_EQ(bars_of(*make_flame_graph(profile, nullptr, {.focus = a, .first_callee = 2})),
            "all=5 a=5 (calls 2 to 2 of 2)=2 c=2 B=1 ");
  EXPECT_FALSE(make_flame_graph(profile, nullptr, {.focus = a, .first_callee = 3}));
}

}  // namespace
}  // namespace stackwire
