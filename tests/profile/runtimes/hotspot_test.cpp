// What the plain replays of HotSpot cannot show: memory that is read too early or too late.
#include <gmock/gmock.h>

#include "profile/native/machine/byte_reader.h"
#include "profile/native/unwind/x86.h"
#include "profile/runtimes/hotspot/jvm.h"
#include "tests/replay/replay.h"

namespace stackwire::replay {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

Recording java_replay(const std::string& name) {
  return read_recording(STACKWIRE_FIXTURES "/replays/" + name + ".replay.gz");
}

/// The text of the first sample, with nothing disturbed.
std::string first_java_sample(const Recording& recording) {
  ReplayedProcess process(recording);
  runtimes::ProcessRuntime runtime(process.found_runtime(), process.memory());
  process.advance_to(recording.samples[0]);
  return process.describe(runtime, recording.samples[0]);
}

/// A process in which libjvm is mapped, and holds only zeros for a number of reads.
class LoadingJvmMemory final : public native::ProcessMemory {
 public:
  LoadingJvmMemory(std::shared_ptr<const MemoryImage> started, int early_reads)
      : started_(std::move(started)), early_reads_(early_reads) {}

  [[nodiscard]] std::size_t read(std::span<const Part> parts) const override {
    const std::size_t count = started_->read(parts);
    if (early_reads_-- > 0) std::ranges::fill(parts.front().into, 0);
    return count;
  }

 private:
  std::shared_ptr<const MemoryImage> started_;
  mutable int early_reads_;
};

TEST(HotSpot, KeepsNothingThatItReadBeforeTheJvmWasCreated) {
  const Recording recording = java_replay("java-17");
  const std::string expected = first_java_sample(recording);
  for (int early_reads = 2; early_reads < 9; ++early_reads) {
    ReplayedProcess process(recording);
    runtimes::ProcessRuntime runtime(
        process.found_runtime(), std::make_shared<LoadingJvmMemory>(process.memory(), early_reads));
    RecordedSample sample = recording.samples[0];
    process.advance_to(sample);
    for (int i = 0; i < 3; ++i, sample.time_ns += 10'000'000) process.describe(runtime, sample);
    EXPECT_EQ(process.describe(runtime, sample), expected) << early_reads;
  }
}

TEST(HotSpot, NoticesAnotherClassAtTheSameAddresses) {
  const Recording recording = java_replay("java-17-unloading");
  ReplayedProcess process(recording);
  runtimes::ProcessRuntime runtime(process.found_runtime(), process.memory());
  RecordedSample sample = recording.samples[0];
  process.advance_to(sample);
  ASSERT_THAT(process.describe(runtime, sample), HasSubstr("Rule1.run"));

  for (const MemoryImage before = *process.memory(); const auto& [address, bytes] : before.runs()) {
    if (const std::size_t at = bytes.find("Rule1"); at != std::string::npos)
      process.memory()->write(address + at, "Rule7");
  }
  sample.time_ns += 20'000'000;
  EXPECT_THAT(process.describe(runtime, sample), HasSubstr("Rule7.run"));
}

TEST(HotSpot, ForgetsFreedCodeWhoseHeaderIsStillIntact) {
  namespace hotspot = runtimes::hotspot;
  const Recording recording = java_replay("java-8");
  ReplayedProcess process(recording);
  const RecordedSample& sample = recording.samples[0];
  process.advance_to(sample);
  MemoryImage& memory = *process.memory();
  hotspot::Jvm jvm(recording.arch,
                   {hotspot::table_variables(process.found_runtime().binary), memory}, memory,
                   std::identity());
  const std::uint64_t pc = register_of(sample, native::x86::kRip);
  const auto site = jvm.code.site_at(pc, jvm.epoch);
  ASSERT_NE(site, nullptr);
  memory.write(site->blob->range.start - jvm.layout.block_bytes + jvm.layout.block_used.offset,
               std::string(1, '\0'));
  jvm.update_epoch(Timestamp(std::chrono::seconds(1)));
  EXPECT_EQ(jvm.code.site_at(pc, jvm.epoch), nullptr);
}

TEST(HotSpot, FindsTheCallersOfAVirtualThreadThatHasRunOn) {
  for (const char* name : {"java-21-virtual", "java-25-virtual"}) {
    const Recording recording = java_replay(name);
    ReplayedProcess process(recording);
    runtimes::ProcessRuntime runtime(process.found_runtime(), process.memory());
    // By the second sample, `query` has returned and its caller has been thawed.
    for (const RecordedSample& sample : recording.samples) process.advance_to(sample);
    RecordedSample in_query = recording.samples[0];
    in_query.motion = native::ThreadMotion::running;
    EXPECT_EQ(process.describe(runtime, in_query), first_java_sample(recording)) << name;
  }
}

TEST(HotSpot, CountsAVirtualThreadAsTruncatedIfItsHeapCannotBeRead) {
  Recording recording = java_replay("java-25-virtual");
  // The largest read of the heap is that of the frozen frames. Only they repeat one word so often.
  std::erase_if(recording.samples[0].memory, [](const auto& run) {
    std::map<std::uint64_t, int> counts;
    for (std::size_t at = 0; const auto word = native::load<std::uint64_t>(as_text(run.second), at);
         at += 8) {
      if (*word >> 40U != 0 && ++counts[*word] == 150) return true;
    }
    return false;
  });
  EXPECT_THAT(first_java_sample(recording),
              AllOf(HasSubstr("(truncated)"), HasSubstr("Stacks.query"),
                    Not(HasSubstr("ForkJoinPool.runWorker"))));
}

TEST(HotSpot, TrustsTheOuterFramesOfARunningThreadOnceTheyRepeat) {
  const Recording recording = java_replay("java-25-deep");
  ReplayedProcess process(recording);
  runtimes::ProcessRuntime runtime(process.found_runtime(), process.memory());
  RecordedSample sample = recording.samples[0];
  process.advance_to(sample);
  sample.motion = native::ThreadMotion::running;
  const auto reaches_main_after = [&](std::int64_t microseconds) {
    sample.time_ns += 1000 * microseconds;
    const std::string text = process.describe(runtime, sample);
    const bool reaches_main = text.find("Stacks.main") != std::string::npos;
    EXPECT_NE(text.find("(truncated)") != std::string::npos, reaches_main);
    return reaches_main;
  };
  // The reads of one batch of samples confirm nothing.
  for (int i = 0; i < 4; ++i) EXPECT_FALSE(reaches_main_after(10));
  EXPECT_FALSE(reaches_main_after(4000));
  EXPECT_TRUE(reaches_main_after(4000));

  // The thread has returned through the end of the copy, and made other calls there.
  const std::uint64_t stack_pointer = register_of(sample, native::x86::kRsp);
  process.memory()->write(stack_pointer + sample.stack.size() - 256, std::string(256, '\0'));
  EXPECT_FALSE(reaches_main_after(4000));
}

TEST(HotSpot, AsksForExactDebugInformationAndWarnsIfItIsRefused) {
  const Recording recording = java_replay("java-17-unloading");
  for (const bool is_granted : {true, false}) {
    ReplayedProcess process(recording);
    runtimes::FoundRuntime found = process.found_runtime();
    std::vector<std::uint64_t> asked;
    found.binary.enable_option = [&](std::uint64_t address) {
      asked.push_back(address);
      return is_granted;
    };
    runtimes::ProcessRuntime runtime(std::move(found), process.memory());
    process.advance_to(recording.samples[0]);
    const std::string text = process.describe(runtime, recording.samples[0]);
    EXPECT_EQ(text.find("diagnostic: jvm_inlined_methods") == std::string::npos, is_granted);
    ASSERT_EQ(asked.size(), 1);
    EXPECT_EQ(process.memory()->value<std::uint8_t>(asked[0]), 0);
  }
}

TEST(HotSpot, NeedsNeitherTheFileNorTheSymbolTableOfLibjvm) {
  Recording recording = java_replay("java-25");
  const std::string expected = replay_all(recording);
  recording.path += " (deleted)";
  EXPECT_EQ(recording.unexported.size(), 0);
  EXPECT_EQ(replay_all(recording), expected);
  EXPECT_THAT(expected, HasSubstr("updateBytesCRC32"));
}

}  // namespace
}  // namespace stackwire::replay
