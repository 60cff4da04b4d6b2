#include <gmock/gmock.h>

#include "profile/native/unwind/x86.h"
#include "tests/replay/replay.h"

namespace stackwire::replay {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// A sample of Node.js 3,000 calls deep, as perf events give it: the thread has run on.
class DeepStackOfRunningThread : public ::testing::Test {
 protected:
  DeepStackOfRunningThread() {
    process_.advance_to(sample_);
    sample_.motion = native::ThreadMotion::running;
  }

  /// Puts these bytes where the sample's copy was taken.
  std::string describe_with_live_stack(const Blob& live) {
    process_.memory()->write(register_of(sample_, native::x86::kRsp), as_text(live));
    runtimes::ProcessRuntime runtime(process_.found_runtime(), process_.memory());
    return process_.describe(runtime, sample_);
  }

  Recording recording_ = read_recording(STACKWIRE_FIXTURES "/replays/node-26-deep.replay.gz");
  RecordedSample sample_ = recording_.samples.at(0);
  ReplayedProcess process_{recording_};
};

TEST_F(DeepStackOfRunningThread, IsCompleteIfOnlyInnerFramesHaveChanged) {
  Blob live = sample_.stack;
  std::fill_n(live.begin(), live.size() / 2, 0);
  const std::string text = describe_with_live_stack(live);
  EXPECT_THAT(text, HasSubstr("outermost"));
  EXPECT_THAT(text, Not(HasSubstr("(truncated)")));
}

TEST_F(DeepStackOfRunningThread, IsTruncatedIfItsCallersMayHaveChanged) {
  Blob live = sample_.stack;
  live[live.size() - 100] ^= 1;
  const std::string text = describe_with_live_stack(live);
  EXPECT_THAT(text, HasSubstr("(truncated)"));
  EXPECT_THAT(text, Not(HasSubstr("outermost")));
}

}  // namespace
}  // namespace stackwire::replay
