#include <gmock/gmock.h>

#include "profile/query/dump.h"
#include "profile/query/task_tracks.h"
#include "profile/render/waits_text.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

/// A process whose threads are watched for a second. Times are in milliseconds.
class WaitingProgram : public ::testing::Test {
 protected:
  static TimeRange between(std::int64_t from, std::int64_t to) {
    return {at_us(1000 * from), at_us(1000 * to)};
  }
  ThreadIndex thread(const std::string& name) {
    const ThreadIndex index = builder_.thread(builder_.process(7), ++last_tid_, Pacing::stated);
    builder_.set_name(index, name);
    builder_.watch(index, between(0, 1000));
    return index;
  }
  Wait wait(TimeRange time, std::string_view stack, WaitCause cause, std::string_view object = "") {
    return {.time = time,
            .stack = stack_of(builder_, stack),
            .labels = wait_labels(builder_, cause, object)};
  }
  void run(ThreadIndex index, TimeRange time, std::string_view stack) {
    builder_.add_sample(index, {time.start, stack_of(builder_, stack), time.length()});
  }
  void await(ThreadIndex index, const std::string& task, const Wait& what) {
    Sample sample = what.as_sample();
    sample.value = sample.duration.count();
    sample.labels = builder_.with_label(sample.labels, kTaskKey, task);
    builder_.add_sample(index, builder_.metric({std::string(kAwaitMetric)}), sample);
  }
  /// The profile as it comes back from a trace, so that every test also covers the format.
  Profile finish() {
    builder_.usual_metric();
    const Profile made = std::move(builder_).finish();
    return read_text(written(made));
  }
  static std::vector<std::string> rows_of(const Selection& selection) {
    std::vector<std::string> rows;
    for (const WaitRow& row : make_report(selection).waits) {
      rows.push_back(fmt::format("{} x{} {} {} {} ms{}", row.waiter, row.waiters, row.function,
                                 wait_title(row), row.time / std::chrono::milliseconds(1),
                                 row.is_idle() ? " idle" : ""));
    }
    return rows;
  }

  ProfileBuilder builder_{Clock::monotonic};
  std::uint64_t last_tid_ = 6;
};

TEST_F(WaitingProgram, WorkersAreSummedAndIdlenessComesLast) {
  for (const char* name : {"worker-1", "worker-12"}) {
    const ThreadIndex worker = thread(name);
    builder_.add_wait(worker, wait(between(0, 50), "work;query", WaitCause::pipe,
                                   fmt::format("pipe:[{}]", last_tid_)));
    builder_.add_wait(worker, wait(between(100, 1000), "work", WaitCause::condition));
  }
  builder_.add_wait(thread("acceptor"),
                    wait(between(0, 1000), "serve", WaitCause::socket, "listening on :80"));
  EXPECT_THAT(rows_of(finish()),
              ::testing::ElementsAre("worker-* x2 query pipe 100 ms",
                                     "worker-* x2 work condition 1800 ms idle",
                                     "acceptor x1 serve socket listening on :80 1000 ms idle"));
}

TEST_F(WaitingProgram, AWaitForAConditionInsideAJobIsNotIdle) {
  const ThreadIndex worker = thread("worker");
  builder_.add_wait(worker, wait(between(0, 600), "run;take", WaitCause::condition));
  builder_.add_wait(worker, wait(between(600, 900), "run;serve;filter;route;handle;query;borrow",
                                 WaitCause::condition));
  EXPECT_THAT(rows_of(finish()), ::testing::ElementsAre("worker x1 borrow condition 300 ms",
                                                        "worker x1 take condition 600 ms idle"));
}

TEST_F(WaitingProgram, AHoldersFunctionComesFromTheTimeItWasSeenWithTheLock) {
  const ThreadIndex holder = thread("holder");
  run(holder, between(0, 101), "prepare");
  run(holder, between(101, 110), "audit");
  run(holder, between(110, 400), "clean_up");
  Wait blocked = wait(between(100, 400), "post", WaitCause::lock, "ledger");
  blocked.ended_by = holder;
  blocked.unconfirmed = std::chrono::milliseconds(290);
  builder_.add_wait(thread("clerk"), blocked);
  EXPECT_THAT(rows_of(finish()),
              ::testing::ElementsAre("clerk x1 post lock ledger, held by holder in audit 300 ms"));
}

TEST_F(WaitingProgram, AwaitsOverlapAndAreCutToAWindow) {
  const ThreadIndex loop = thread("main");
  run(loop, between(0, 1), "start");
  await(loop, "a", wait(between(0, 900), "fetch", WaitCause::socket, "db"));
  await(loop, "b", wait(between(100, 300), "pause", WaitCause::sleep));
  await(loop, "b", wait(between(600, 700), "pause", WaitCause::sleep));
  const Profile profile = finish();
  EXPECT_EQ(profile[profile.default_metric()].name, kCpuMetric);
  EXPECT_THAT(rows_of({profile, {.metric = "await"}}),
              ::testing::ElementsAre("a x1 fetch socket db 900 ms", "b x1 pause sleep 300 ms"));
  const Selection window(profile, {.metric = "await", .from = std::chrono::milliseconds(650)});
  const auto expected =
      ::testing::ElementsAre("a x1 fetch socket db 250 ms", "b x1 pause sleep 50 ms");
  EXPECT_THAT(rows_of(window), expected);
  EXPECT_THAT(rows_of(read_text(written(window))), expected);
  EXPECT_THAT(rows_of({profile, {.metric = "wait"}}), ::testing::IsEmpty());

  const Selection whole(profile);
  EXPECT_THAT(task_tracks(TimeChart(whole)),
              ::testing::ElementsAre(::testing::Field(&TaskTrack::name, "a"),
                                     ::testing::Field(&TaskTrack::name, "b")));
}

TEST_F(WaitingProgram, AStallBetweenPollsIsNamedAfterItsMainFunction) {
  const ThreadIndex loop = thread("main");
  run(loop, between(0, 100), "start_up");
  builder_.add_wait(loop, wait(between(100, 200), "loop;poll", WaitCause::poll));
  run(loop, between(200, 260), "loop;handle;render;escape");
  run(loop, between(260, 320), "loop;handle;render;indent");
  builder_.add_wait(loop, wait(between(320, 400), "loop;handle;render;load", WaitCause::file));
  builder_.add_wait(loop, wait(between(400, 900), "loop;poll", WaitCause::poll));
  run(loop, between(900, 1000), "shut_down");
  const std::vector<Stall> stalls = longest_stalls(finish());
  ASSERT_EQ(stalls.size(), 1);
  EXPECT_EQ(stalls[0].function, "render");
  EXPECT_EQ(stalls[0].time, between(200, 400));
  EXPECT_EQ(stalls[0].blocked, std::chrono::milliseconds(80));
}

TEST_F(WaitingProgram, AnEstimatedPollEndsAStallOnlyIfItsCallbackIsKnownToRunRepeatedly) {
  const ThreadIndex loop = thread("main");
  const auto poll = [&](std::int64_t from, std::int64_t to, bool is_estimated) {
    Wait made = wait(between(from, to), "loop;poll", WaitCause::poll);
    made.is_estimated = is_estimated;
    builder_.add_wait(loop, made);
  };
  poll(0, 100, false);
  run(loop, between(100, 140), "loop;export;encode");
  poll(140, 141, true);
  run(loop, between(141, 220), "loop;export;compress");
  poll(220, 400, false);
  for (std::int64_t from = 400; from < 600; from += 40) {
    run(loop, between(from, from + 39), "loop;serve");
    poll(from + 39, from + 40, from != 480);
  }
  poll(600, 1000, false);
  const std::vector<Stall> stalls = longest_stalls(finish());
  ASSERT_EQ(stalls.size(), 1);
  EXPECT_EQ(stalls[0].time, between(100, 220));
  EXPECT_EQ(stalls[0].blocked, std::chrono::milliseconds(1));
}

TEST_F(WaitingProgram, ASampleEndsAStallOnlyIfItIsInAPollingSystemCall) {
  const ThreadIndex loop = thread("main");
  const auto run_in_libc = [&](TimeRange time, std::string_view name) {
    const FunctionId function =
        builder_.function({.kind = FunctionKind::native, .name = name, .library = "libc.so.6"});
    builder_.add_sample(
        loop, {time.start, builder_.stack(stack_of(builder_, "loop"), function), time.length()});
  };
  builder_.add_wait(loop, wait(between(0, 100), "loop;poll", WaitCause::poll));
  run(loop, between(100, 160), "loop;sort");
  run_in_libc(between(160, 161), "std::_Hashtable<int, std::__detail::_Select1st>::clear");
  run_in_libc(between(161, 162), "std::__introselect");
  run(loop, between(162, 220), "loop;sort");
  run_in_libc(between(220, 221), "epoll_pwait");
  run(loop, between(221, 250), "loop;send");
  builder_.add_wait(loop, wait(between(250, 1000), "loop;poll", WaitCause::poll));
  const std::vector<Stall> stalls = longest_stalls(finish());
  ASSERT_EQ(stalls.size(), 1);
  EXPECT_EQ(stalls[0].time, between(100, 220));
}

TEST_F(WaitingProgram, ADeadlockIsACycleOfWaitsThatLast) {
  const std::array threads = {thread("bystander"), thread("a"), thread("b"), thread("c"),
                              thread("d")};
  const auto block = [&](std::size_t waiter, std::size_t holder, std::int64_t from) {
    Wait blocked = wait(between(from, 1000), "enter", WaitCause::lock);
    blocked.ended_by = threads.at(holder);
    builder_.add_wait(threads.at(waiter), blocked);
  };
  block(0, 1, 0);
  block(1, 2, 0);
  block(2, 1, 0);
  block(3, 4, 0);
  block(4, 3, 995);
  const Dump dump = make_dump(finish());
  EXPECT_THAT(dump.deadlocks, ::testing::ElementsAre(::testing::ElementsAre("a", "b")));
  EXPECT_EQ(dump.threads.at(0).name, "a");
  EXPECT_EQ(dump.threads.size(), threads.size());
}

}  // namespace
}  // namespace stackwire::testing
