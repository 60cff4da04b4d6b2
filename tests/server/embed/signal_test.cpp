#include <gmock/gmock.h>

#include <csignal>

#include "profile/query/report.h"
#include "protocol/recording/recording.h"
#include "server/embed/sources.h"

namespace stackwire::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::ThrowsMessage;

class SamplingBySignal : public ::testing::Test {
 protected:
  Recording record() { return {service_, service_.targets.front(), 1ms}; }

  static void use_cpu(Duration length) {
    const auto used = [] {
      timespec time{};
      clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
      return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
    };
    for (const Duration end = used() + length; used() < end;) {
      // Reading that clock can end the thread's turn, and then no tick might find it running.
      for (const Timestamp later = monotonic_now() + 10ms; monotonic_now() < later;) {
      }
    }
  }

 private:
  Service service_{{live_target(embed::self_source(
      SamplerKind::signal, std::make_shared<SourceFiles>(std::vector<std::string>())))}};
};

TEST_F(SamplingBySignal, GivesAThreadItsCpuTimeAndLeavesItsSleepAlone) {
  Recording recording = record();
  const TagScope tagged(VmTag::gc);
  use_cpu(300ms);
  EXPECT_EQ(usleep(100'000), 0);
  const Report report = make_report(*std::move(recording).finish());
  const auto own = std::ranges::find(report.threads, gettid(), &Report::ThreadRow::tid);
  ASSERT_NE(own, report.threads.end());
  EXPECT_NEAR(Duration(own->total) / 1ms, 300, 45);
  EXPECT_EQ(report.vm_tags.at("GC"), own->samples);
  EXPECT_EQ(std::signal(SIGPROF, SIG_DFL), SIG_DFL);
}

TEST_F(SamplingBySignal, NamesAThreadThatBlocksTheSignal) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGPROF);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  Recording recording = record();
  use_cpu(400ms);
  const auto profile = std::move(recording).finish();
  // The signal that was pending would end the process here.
  pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
  EXPECT_THAT(profile->losses, Contains(Key("thread_not_sampled")));
  EXPECT_THAT(warning_texts(profile->diagnostics), Contains(HasSubstr("blocks SIGPROF")));
}

TEST_F(SamplingBySignal, LeavesAnotherProfilersHandlerInPlace) {
  const sighandler_t other = [](int) {};
  std::signal(SIGPROF, other);
  EXPECT_THAT([&] { record(); }, ThrowsMessage<std::runtime_error>(HasSubstr("has a handler")));
  EXPECT_EQ(std::signal(SIGPROF, SIG_DFL), other);
}

TEST_F(SamplingBySignal, LeavesAHandlerThatCameDuringTheRecording) {
  const sighandler_t other = [](int) {};
  Recording recording = record();
  std::signal(SIGPROF, other);
  std::ignore = std::move(recording).finish();
  EXPECT_EQ(std::signal(SIGPROF, SIG_DFL), other);
}

}  // namespace
}  // namespace stackwire::testing
