#include <gmock/gmock.h>

#include <future>
#include <latch>

#include "profile/base/error.h"
#include "protocol/recording/recording.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Has a sample for each call of `work`.
class HandFedSource : public Source {
 public:
  SourceInfo info() const override { return {"hand-fed", "", "test"}; }
  bool ended() const override { return false; }
  void start(const SamplingRequest& /*request*/) override {
    on_start();
    ++starts;
  }
  void flush(ProfileBuilder& batch) override {
    const std::scoped_lock lock(mutex_);
    for (const auto& [time, name] : std::exchange(worked_, {})) {
      batch.add_sample(batch.thread(batch.process(1), 1, Pacing::observed),
                       {time, stack_of(batch, name)});
    }
  }
  void stop(ProfileBuilder& batch) override {
    flush(batch);
    for (const std::string_view cause : losses_at_stop) {
      batch.lose(cause);
      batch.warn(DiagnosticKind{cause, "{}"}(cause));
    }
    ++stops;
    on_stop();
  }

  void work(std::string name) {
    const std::scoped_lock lock(mutex_);
    worked_.emplace_back(monotonic_now(), std::move(name));
  }

  std::function<void()> on_start = [] {};
  std::function<void()> on_stop = [] {};
  std::vector<std::string_view> losses_at_stop;
  std::atomic<int> starts = 0;
  std::atomic<int> stops = 0;

 private:
  std::mutex mutex_;
  std::vector<std::pair<Timestamp, std::string>> worked_;
};

class SharedSampling : public ::testing::Test {
 protected:
  HandFedSource& add_source() {
    auto source = std::make_unique<HandFedSource>();
    HandFedSource& added = *source;
    service.targets.add(live_target(std::move(source)));
    return added;
  }
  Recording record() const { return {service, service.targets.front(), 1ms}; }

  static std::vector<std::string> work_in(const Profile& profile) {
    std::vector<std::string> names;
    for (const Thread& thread : profile.threads) {
      for (const Sample sample : thread.samples({}))
        names.push_back(names_of(profile, sample.stack));
    }
    return names;
  }

  Service service{.targets = with_all_sources({}, /*more_may_come=*/true)};
};

TEST_F(SharedSampling, OverlappingWindowsShareOneRunOfTheSource) {
  HandFedSource& source = add_source();
  EXPECT_EQ(source.starts, 0);
  Recording first = record();
  source.work("a");
  Recording second = record();
  source.work("b");
  EXPECT_THAT(work_in(*std::move(first).finish()), ElementsAre("a", "b"));
  EXPECT_EQ(source.stops, 0);
  source.work("c");
  EXPECT_THAT(work_in(*std::move(second).finish()), ElementsAre("b", "c"));
  EXPECT_EQ(source.starts, 1);
  EXPECT_EQ(source.stops, 1);
}

TEST_F(SharedSampling, AFullRecordingKeepsWhatItHasAndCountsTheRest) {
  service.max_rows = 1;
  HandFedSource& source = add_source();
  Recording recording = record();
  source.work("kept");
  record().finish();  // This has the source hand over what it has.
  source.work("lost");
  const auto profile = std::move(recording).finish();
  EXPECT_THAT(work_in(*profile), ElementsAre("kept"));
  EXPECT_EQ(profile->losses, Losses({{"recording_full", 1}}));
}

TEST_F(SharedSampling, SourcesStartAndStopSideBySide) {
  // One after the other, the first would wait for ever.
  std::latch starting(2);
  std::latch stopping(2);
  for (HandFedSource* source : {&add_source(), &add_source()}) {
    source->on_start = [&] { starting.arrive_and_wait(); };
    source->on_stop = [&] { stopping.arrive_and_wait(); };
  }
  EXPECT_THAT(record().finish()->losses, IsEmpty());
}

TEST_F(SharedSampling, ASourceThatDoesNotStartIsNamedAndTheOthersGoOn) {
  add_source().on_start = [] { throw Error("no permission"); };
  EXPECT_THROW(record(), Error);
  HandFedSource& sound = add_source();
  Recording recording = record();
  sound.work("a");
  const auto profile = std::move(recording).finish();
  EXPECT_THAT(work_in(*profile), ElementsAre("a"));
  EXPECT_EQ(profile->losses, (Losses{{"source_failed", 1}}));
  EXPECT_EQ(profile->markers.at(0).name, "no permission");
}

TEST_F(SharedSampling, AProgramThatDiesGetsOneWarning) {
  add_source().losses_at_stop = {loss::kSourceFailed, loss::kSourceAbsent};
  const auto profile = record().finish();
  EXPECT_THAT(warning_texts(profile->notices()), ElementsAre("source_failed"));
  EXPECT_EQ(profile->losses, (Losses{{"source_absent", 1}, {"source_failed", 1}}));
}

TEST_F(SharedSampling, OneSourcesFailureDoesNotHideAnothersAbsence) {
  add_source().losses_at_stop = {loss::kSourceFailed};
  add_source().losses_at_stop = {loss::kSourceAbsent};
  EXPECT_THAT(warning_texts(record().finish()->notices()),
              ::testing::UnorderedElementsAre("source_failed", "source_absent"));
}

TEST_F(SharedSampling, AWindowDoesNotWaitForASourceThatHangs) {
  std::promise<void> released;
  HandFedSource& source = add_source();
  source.on_stop = [waiting = released.get_future().share()] { waiting.wait(); };
  const SourceWait started(kStartTimeout);
  Sampler::Window window(service.targets[1].live, 1ms, started);
  started.block();
  window.begin(monotonic_now());
  source.work("delivered");
  while (window.rows() == 0) std::this_thread::sleep_for(1ms);
  const SourceWait delivered(10ms);
  window.end(monotonic_now(), delivered);
  delivered.block();
  const Profile profile = window.take();
  released.set_value();
  EXPECT_THAT(work_in(profile), ElementsAre("delivered"));
  EXPECT_EQ(profile.losses, (Losses{{"source_failed", 1}}));
  EXPECT_THAT(profile.markers.at(0).name, HasSubstr("hand-fed"));
}

TEST_F(SharedSampling, NothingWaitsWhileASourceStarts) {
  std::promise<void> released;
  add_source().on_start = [waiting = released.get_future().share()] { waiting.wait(); };
  const auto recording = Recording::request_start(service, service.targets.front(), 1ms);
  std::promise<void> answered;
  recording->started().on_answered([&] { answered.set_value(); });
  add_source();
  EXPECT_EQ(recording->rows(), 0);
  const std::future<void> answer = answered.get_future();
  EXPECT_EQ(answer.wait_for(20ms), std::future_status::timeout);
  released.set_value();
  answer.wait();
  recording->started().on_answered(nullptr);
  recording->begin();
  EXPECT_THAT(std::move(*recording).finish()->losses, IsEmpty());
}

TEST_F(SharedSampling, ATargetThatIsAddedJoinsARecordingOfAllSources) {
  Recording recording = record();
  HandFedSource& source = add_source();
  while (source.starts == 0) std::this_thread::sleep_for(1ms);
  source.work("late");
  EXPECT_THAT(work_in(*std::move(recording).finish()), ElementsAre("late"));
}

TEST_F(SharedSampling, WithKeepARecordingStartsInThePast) {
  HandFedSource& source = add_source();
  service.targets.keep(1min, 1ms);
  Recording earlier = record();
  source.work("hiccup");
  std::move(earlier).finish();
  EXPECT_THAT(work_in(*record().finish()), ElementsAre("hiccup"));
  EXPECT_EQ(source.stops, 0);
}

TEST(History, ForgetsBatchesWithTheirStacksOnceTheyAreTooOld) {
  History history(100us);
  SharedBatch batch = std::make_shared<const Batch>(Batch{profile_of({{0, "old"}})});
  const std::weak_ptr<const Batch> old = batch;
  history.add(std::move(batch), at_us(10));
  history.add(std::make_shared<const Batch>(), at_us(110));
  EXPECT_EQ(history.batches(at_us(110)).size(), 2);
  history.add(std::make_shared<const Batch>(), at_us(111));
  EXPECT_TRUE(old.expired());
}

TEST(History, CountsALossWhileItIsShorterThanAsked) {
  History history(100us, /*max_bytes=*/10'000);
  history.add(std::make_shared<const Batch>(Batch{profile_of({{0, std::string(20'000, 'x')}})}),
              at_us(10));
  ASSERT_EQ(history.batches(at_us(20)).size(), 1);
  EXPECT_THAT(history.batches(at_us(20)).front()->losses,
              Contains(::testing::Key("recording_full")));
  EXPECT_THAT(history.batches(at_us(200)), IsEmpty());
}

}  // namespace
}  // namespace stackwire::testing
