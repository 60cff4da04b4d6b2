#include "profile/query/matched_ids.h"

#include <gmock/gmock.h>

#include "profile/query/code_ids.h"
#include "profile/query/function_details.h"
#include "tests/support/profiles.h"

namespace stackwire {
namespace {

/// A function, and the bytes that it has as its own cost.
using CostOfFunction = std::pair<Function, std::int64_t>;

Profile build_with(const std::vector<CostOfFunction>& costs) {
  ProfileBuilder builder;
  const MetricId bytes = builder.metric({"space", Unit::bytes});
  const ThreadIndex thread = builder.thread(builder.process(1), 1, Pacing::observed);
  for (const auto& [function, cost] : costs) {
    builder.add_sample(
        thread, bytes,
        {.stack = builder.stack(StackId::idle, builder.function(view(function))), .value = cost});
  }
  return std::move(builder).finish();
}

/// The totals before and after, with a focus on this id.
std::pair<std::int64_t, std::int64_t> focused_totals(const Profile& before, const Profile& after,
                                                     std::uint64_t id) {
  std::array<Filter, 2> filters;
  for (Filter& filter : filters) filter.focus_ids.push_back({id});
  match_ids(before, after, filters);
  return {total_of(Selection(before, filters[kBefore]), MetricId{}),
          total_of(Selection(after, filters[kAfter]), MetricId{})};
}

TEST(MatchedIds, AFunctionThatIsGoneIsNotTheOneThatMovedToItsLine) {
  const Function at_20{.url = "a.js", .line = 20};
  const Profile before = build_with({{{.name = "top", .url = "a.js", .line = 1}, 1},
                                     {{.url = "a.js", .line = 10}, 10},
                                     {at_20, 100}});
  const Profile after = build_with({{{.name = "top", .url = "a.js", .line = 11}, 2}, {at_20, 20}});
  EXPECT_THAT(focused_totals(before, after, function_id(at_20)), ::testing::Pair(10, 20));

  const Function gone = match_profiles(before, after).rows.back();
  EXPECT_THAT(focused_totals(before, after, function_id(gone)), ::testing::Pair(100, 0));
  const Selection baseline(before);
  EXPECT_THAT(make_function_details(after, &baseline, function_id(gone))->total,
              ::testing::ElementsAre(0, 100));
}

TEST(MatchedIds, ARenamedLibraryIsMatchedAndAnAddedOneIsNot) {
  const Function parse{.name = "parse", .library = "app-2"};
  const Function moved{.name = "hash", .library = "libhash.so"};
  const Profile before = build_with({{{.name = "parse", .library = "app-1"}, 1},
                                     {{.name = "print", .library = "app-1"}, 10},
                                     {{.name = "hash", .library = "app-1"}, 100}});
  const Profile after =
      build_with({{parse, 2}, {{.name = "print", .library = "app-2"}, 20}, {moved, 200}});
  EXPECT_THAT(focused_totals(before, after, library_id(parse)), ::testing::Pair(111, 22));
  EXPECT_THAT(focused_totals(before, after, library_id(moved)), ::testing::Pair(0, 200));
}

}  // namespace
}  // namespace stackwire
