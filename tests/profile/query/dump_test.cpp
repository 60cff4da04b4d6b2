#include "profile/query/dump.h"

#include <gmock/gmock.h>

#include "profile/model/builder.h"

namespace stackwire::testing {
namespace {

TEST(Dump, LeavesOutAProcessThatExitedBeforeItWasWatched) {
  using std::chrono::milliseconds;
  ProfileBuilder builder;
  const auto add_process = [&](int pid, const char* name, const FunctionView& function) {
    const ThreadIndex thread = builder.thread(builder.process(pid), pid, Pacing::stated);
    builder.set_name(thread, name);
    builder.add_sample(thread, {.stack = builder.stack(StackId::idle, builder.function(function)),
                                .duration = milliseconds(1)});
    return thread;
  };
  add_process(1, "shim", kKernelTimeFunction);
  builder.watch(add_process(2, "watched", kKernelTimeFunction),
                {Timestamp(), Timestamp(milliseconds(500))});
  // A runtime's own profiler has stacks, but does not watch its threads.
  add_process(3, "runtime", {.name = "work"});
  const Profile profile = std::move(builder).finish();
  std::vector<std::string> names;
  for (const Dump::Entry& entry : make_dump(profile).threads) names.push_back(entry.name);
  EXPECT_THAT(names, ::testing::ElementsAre("watched", "runtime"));
}

}  // namespace
}  // namespace stackwire::testing
