#include <gmock/gmock.h>
#include <malloc.h>
#include <stackwire/fibers.h>
#include <sys/wait.h>

#include <thread>

#include "server/embed/tag_slot.h"

namespace stackwire::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

// Registered before any test runs, since one of them uses up the rest.
const UserTag kOuterTag = user_tag("outer");
const UserTag kInnerTag = user_tag("inner");

auto tags_of(const SampledThread& thread) {
  const SamplePoint point = thread.now();
  return std::tuple(point.vm_tag, point.user_tag, point.fiber_id);
}

TEST(Tags, AScopeRestoresItsOwnTagOnly) {
  const SampledThread thread;
  {
    const TagScope outer(kOuterTag);
    std::optional<TagScope> inner(std::in_place, kInnerTag);
    const TagScope collecting(VmTag::gc);
    EXPECT_EQ(tags_of(thread), std::tuple(VmTag::gc, kInnerTag, 0));
    inner.reset();
    EXPECT_EQ(tags_of(thread), std::tuple(VmTag::gc, kOuterTag, 0));
  }
  EXPECT_EQ(tags_of(thread), std::tuple(VmTag::none, UserTag::none, 0));
}

TEST(Tags, ThereAre256UserTags) {
  EXPECT_EQ(vm_tag("GC"), VmTag::gc);
  EXPECT_THAT([] { user_tag(""); }, ThrowsMessage<std::runtime_error>(HasSubstr("1 to 256 bytes")));
  UserTag last{};
  for (int i = 0; last != UserTag{256}; ++i) last = user_tag("tag " + std::to_string(i));
  EXPECT_THAT([] { user_tag("one more"); },
              ThrowsMessage<std::runtime_error>(
                  "cannot register the user tag 'one more': the limit is 256"));
  EXPECT_EQ(user_tag("outer"), kOuterTag);

  constexpr std::uint64_t kLastFiber = (std::uint64_t{1} << 48) - 1;
  const TagScope tagged(last);
  const FiberScope fiber(kLastFiber);
  EXPECT_EQ(tags_of(SampledThread()), std::tuple(VmTag::none, last, kLastFiber));
  EXPECT_THROW(const FiberScope beyond(kLastFiber + 1), std::runtime_error);
}

TEST(Tags, ASwitchCarriesThemToTheThreadThatResumes) {
  const SampledThread first;
  const FiberScope fiber(7);
  const TagScope tagged(kOuterTag);
  std::optional<StackSwitch> switching(std::in_place);
  EXPECT_EQ(tags_of(first), std::tuple(VmTag::none, UserTag::none, 0));

  std::optional<SampledThread> second;
  std::thread([&] {
    switching.reset();
    EXPECT_EQ(tags_of(second.emplace()), std::tuple(VmTag::none, kOuterTag, 7));
  }).join();
  EXPECT_EQ(tags_of(first), std::tuple(VmTag::none, UserTag::none, 0));
  EXPECT_EQ(tags_of(*second), std::tuple(VmTag::none, UserTag::none, 0)) << "It has exited.";
}

TEST(Tags, NotEvenAThreadsFirstScopeAllocates) {
  const embed::TagHistory history;
  std::atomic<bool> has_started = false;
  std::jthread thread([&] {
    has_started.wait(false);
    // Also memory that is freed again would show, since a thread's first malloc makes its cache.
    const std::size_t before = mallinfo2().uordblks;
    const TagScope tagged(kOuterTag);
    const StackSwitch switching;
    EXPECT_EQ(mallinfo2().uordblks, before);
  });
  has_started = true;
  has_started.notify_one();
}

TEST(Tags, TheChildOfAForkKeepsThem) {
  const TagScope tagged(kOuterTag);
  const pid_t child = fork();
  if (child == 0) _exit(SampledThread().now().user_tag == kOuterTag ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Tags, TheHistoryGivesPastTagsUntilTheyAreOverwritten) {
  const auto user_tag_at = [](Timestamp time) -> std::optional<UserTag> {
    const auto word = embed::own_tag_slot().word_at(time);
    return word ? std::optional(embed::point_with(*word).user_tag) : std::nullopt;
  };
  const auto moment = [] {
    const Timestamp now = monotonic_now();
    while (monotonic_now() == now) {
    }
    return now;
  };
  const TagScope outer(kOuterTag);
  const embed::TagHistory history;
  const Timestamp before = moment();
  std::optional<TagScope> inner(std::in_place, kInnerTag);
  const Timestamp inside = moment();
  inner.reset();
  EXPECT_EQ(user_tag_at(before), kOuterTag);
  EXPECT_EQ(user_tag_at(inside), kInnerTag);
  EXPECT_EQ(user_tag_at(moment()), kOuterTag);

  for (std::uint64_t i = 0; i < embed::kKeptTagChanges / 2; ++i) const TagScope brief(VmTag::gc);
  EXPECT_EQ(user_tag_at(inside), std::nullopt);
  EXPECT_EQ(user_tag_at(moment()), kOuterTag);
}

}  // namespace
}  // namespace stackwire::testing
