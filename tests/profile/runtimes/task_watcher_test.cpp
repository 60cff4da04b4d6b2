#include "profile/runtimes/task_watcher.h"

#include <gmock/gmock.h>

#include "tests/replay/memory_image.h"
#include "tests/support/profiles.h"

namespace stackwire::runtimes {
namespace {

using native::SuspendedTask;

/// Tasks whose states a test sets. It can tear a read, which a real runtime does only by chance.
class ScriptedTasks final : public native::TaskReader {
 public:
  ScriptedTasks() : TaskReader(std::make_shared<replay::MemoryImage>()) {}

  bool has_started() override { return true; }
  bool list(std::vector<Listed>& listed) override {
    for (const auto& entry : tasks) listed.push_back({entry.first, entry.first});
    return true;
  }
  std::optional<SuspendedTask> read(std::uint64_t address, Timestamp /*now*/) override {
    ++reads;
    return std::exchange(tears_next_read, false) ? SuspendedTask{"torn"} : tasks.at(address);
  }

  std::map<std::uint64_t, SuspendedTask> tasks;
  bool tears_next_read = false;
  std::size_t reads = 0;
};

class WatchedTasks : public ::testing::Test {
 protected:
  using Load = TaskWatcher::Load;

  /// "NAME CAUSE OBJECT HOLDER since MICROSECONDS" for each change.
  std::vector<std::string> pass(std::int64_t time, Load load = Load::light) {
    std::vector<std::string> lines;
    for (const native::AwaitRecord& change : watcher_.pass(testing::at_us(time), load)) {
      std::string line = "ended";
      if (change.state)
        line = fmt::format("{} {}", change.state->name, to_string(change.state->cause));
      if (change.state && !change.state->object.empty()) line += ' ' + change.state->object;
      if (change.holder) line += " held by " + change.holder->name;
      lines.push_back(
          fmt::format("{} since {}", line, to_microseconds(change.since.time_since_epoch())));
    }
    std::ranges::sort(lines);
    return lines;
  }

  std::unique_ptr<ScriptedTasks> owned_ = std::make_unique<ScriptedTasks>();
  ScriptedTasks& runtime_ = *owned_;
  TaskWatcher::Endpoint socket_{.name = "db"};
  TaskWatcher watcher_{std::move(owned_), [this](int /*descriptor*/) { return socket_; }};
};

TEST_F(WatchedTasks, AChangeIsDatedHalfwayBetweenTwoReads) {
  runtime_.tasks[1] = {.name = "a", .cause = WaitCause::sleep};
  EXPECT_THAT(pass(100), ::testing::ElementsAre("a sleep since 100"));
  EXPECT_THAT(pass(200), ::testing::IsEmpty());
  runtime_.tasks = {{2, {.name = "b", .cause = WaitCause::join}}};
  EXPECT_THAT(pass(300), ::testing::ElementsAre("b join since 250", "ended since 250"));
}

TEST_F(WatchedTasks, ATornReadIsNeverReported) {
  runtime_.tasks[1] = {.name = "a", .cause = WaitCause::sleep};
  runtime_.tears_next_read = true;
  EXPECT_THAT(pass(100), ::testing::IsEmpty());
  EXPECT_THAT(pass(200), ::testing::ElementsAre("a sleep since 150"));
}

TEST_F(WatchedTasks, ATaskWhoseSocketHasInputIsReady) {
  runtime_.tasks[1] = {.name = "a", .descriptor = 3};
  EXPECT_THAT(pass(100), ::testing::ElementsAre("a socket db since 100"));
  socket_.has_input = true;
  EXPECT_THAT(pass(200, Load::busy), ::testing::ElementsAre("a ready since 150"));
  socket_.has_input = false;
  EXPECT_THAT(pass(300), ::testing::ElementsAre("a socket db since 250"));
}

TEST_F(WatchedTasks, AHolderIsNamedOnlyWhileItIsSeenWithTheLock) {
  runtime_.tasks[1] = {.name = "a", .cause = WaitCause::lock, .lock = 64};
  runtime_.tasks[2] = {.name = "b", .cause = WaitCause::sleep, .held_locks = {64}};
  EXPECT_THAT(pass(100), ::testing::Contains("a lock held by b since 100"));
  runtime_.tasks[2].held_locks.clear();
  EXPECT_THAT(pass(200), ::testing::Contains("a lock since 150"));
}

TEST_F(WatchedTasks, ManyTasksAreReadInTurnsAndNoneWhileTheProcessSleeps) {
  for (std::uint64_t id = 1; id <= 10'000; ++id) runtime_.tasks[id] = {.name = "idler"};
  std::int64_t now = 0;
  std::size_t found = 0;
  for (int i = 0; i < 4; ++i) found += pass(now += 100, Load::none).size();
  EXPECT_EQ(found, 10'000);
  runtime_.reads = 0;
  pass(now += 100, Load::none);
  EXPECT_EQ(runtime_.reads, 0);

  runtime_.tasks[77].cause = WaitCause::sleep;
  found = pass(now += 100).size();
  EXPECT_LE(runtime_.reads, 2 * TaskWatcher::kTasksInPass);
  for (int i = 0; i < 50; ++i) found += pass(now += 100, Load::none).size();
  EXPECT_EQ(found, 1);
}

}  // namespace
}  // namespace stackwire::runtimes
