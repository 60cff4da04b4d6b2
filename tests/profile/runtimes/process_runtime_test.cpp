#include "profile/runtimes/process_runtime.h"

#include <gmock/gmock.h>

#include "tests/replay/replay.h"
#include "tests/support/profiles.h"

namespace stackwire::runtimes {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Counts the reads of a memory.
class CountedMemory final : public native::ProcessMemory {
 public:
  explicit CountedMemory(std::shared_ptr<const ProcessMemory> memory)
      : memory_(std::move(memory)) {}

  [[nodiscard]] std::size_t read(std::span<const Part> parts) const override {
    ++reads;
    return memory_->read(parts);
  }

  mutable int reads = 0;

 private:
  std::shared_ptr<const ProcessMemory> memory_;
};

/// A recorded CPython 3.12, whose memory each test edits.
class RuntimeStates : public ::testing::Test {
 protected:
  RuntimeStates() { process_.advance_to(recording_.samples[0]); }

  void write_at_export(std::string_view name, std::uint64_t offset, std::string_view bytes) {
    process_.memory()->write(process_.found_runtime().binary.address_of(name) + offset, bytes);
  }
  void remove_interpreter() {
    write_at_export("_PyRuntime", 40, testing::packed(std::uint64_t{0}));
  }

  /// The sample is in the interpreter's own code.
  bool captures_at(ProcessRuntime& runtime, Duration time) const {
    const replay::RecordedSample& recorded = recording_.samples[0];
    const native::SampleRecord sample = replay::sample_record_of(recording_.arch, recorded);
    runtime.needs_still_thread(Timestamp(time));
    return runtime.capture({recorded.tid, recorded.motion, sample, Timestamp(time)}) != nullptr;
  }

  static std::vector<std::string> codes_of(ProcessRuntime& runtime) {
    std::vector<std::string> codes;
    for (const Diagnostic& diagnostic : runtime.take_diagnostics())
      codes.push_back(diagnostic.code);
    return codes;
  }

  replay::Recording recording_ =
      replay::read_recording(STACKWIRE_FIXTURES "/replays/python-3.12.replay.gz");
  replay::ReplayedProcess process_{recording_};
  std::shared_ptr<CountedMemory> memory_ = std::make_shared<CountedMemory>(process_.memory());
};

TEST_F(RuntimeStates, ARuntimeThatStartsLateIsReadFromThenOn) {
  remove_interpreter();
  ProcessRuntime runtime(process_.found_runtime(), memory_);
  for (Duration time{}; time < seconds(3); time += milliseconds(10))
    ASSERT_FALSE(captures_at(runtime, time));
  EXPECT_EQ(runtime.state(), RuntimeState::not_started);
  EXPECT_THAT(codes_of(runtime), ElementsAre("runtime_not_started"));

  process_.advance_to(recording_.samples[0]);
  EXPECT_TRUE(captures_at(runtime, seconds(4)));
  EXPECT_EQ(runtime.state(), RuntimeState::read);
  EXPECT_TRUE(runtime.needs_still_thread(Timestamp(seconds(4))));
  EXPECT_THAT(codes_of(runtime), IsEmpty());
}

TEST_F(RuntimeStates, ARuntimeThatIsLinkedButNotUsedIsNotReported) {
  remove_interpreter();
  recording_.binary_code = {};
  ProcessRuntime runtime(process_.found_runtime(), memory_);
  for (Duration time{}; time < seconds(100); time += milliseconds(100)) captures_at(runtime, time);
  EXPECT_THAT(codes_of(runtime), IsEmpty());
  EXPECT_LT(memory_->reads, 100);
}

TEST_F(RuntimeStates, ARuntimeThatNeverStartsIsGivenUp) {
  remove_interpreter();
  ProcessRuntime runtime(process_.found_runtime(), memory_);
  for (int i = 0; i < ProcessRuntime::kMaxStartChecks; ++i) captures_at(runtime, seconds(i));
  EXPECT_TRUE(runtime.has_given_up());
  EXPECT_THAT(codes_of(runtime), ElementsAre("runtime_not_started", "runtime_never_started"));
  memory_->reads = 0;
  EXPECT_FALSE(captures_at(runtime, seconds(9999)));
  EXPECT_EQ(memory_->reads, 0);
}

TEST_F(RuntimeStates, AnUnsupportedVersionIsReportedOnceAndNotReadAgain) {
  write_at_export("Py_Version", 0, testing::packed(std::uint32_t{0x03630000}));
  ProcessRuntime runtime(process_.found_runtime(), memory_);
  EXPECT_FALSE(captures_at(runtime, {}));
  EXPECT_EQ(runtime.state(), RuntimeState::unsupported_version);
  const std::vector<Diagnostic> diagnostics = runtime.take_diagnostics();
  ASSERT_EQ(diagnostics.size(), 1);
  EXPECT_EQ(diagnostics[0].code, "runtime_unsupported");
  EXPECT_THAT(diagnostics[0].text, HasSubstr("python3.12 is shown as machine code. Only the"));

  memory_->reads = 0;
  EXPECT_FALSE(captures_at(runtime, seconds(1)));
  EXPECT_EQ(memory_->reads, 0);
  EXPECT_THAT(codes_of(runtime), IsEmpty());
}

TEST_F(RuntimeStates, AnExitedProcessIsNotReportedAsUnsupported) {
  ProcessRuntime runtime(process_.found_runtime(), std::make_shared<replay::MemoryImage>());
  EXPECT_FALSE(captures_at(runtime, {}));
  EXPECT_EQ(runtime.state(), RuntimeState::not_started);
  EXPECT_THAT(codes_of(runtime), IsEmpty());
}

TEST_F(RuntimeStates, RefusedMemoryIsReadOnceThePermissionIsBack) {
  ProcessRuntime runtime(process_.found_runtime(), memory_, "it has another user.");
  EXPECT_FALSE(captures_at(runtime, {}));
  EXPECT_EQ(runtime.state(), RuntimeState::not_permitted);
  EXPECT_EQ(memory_->reads, 0);
  EXPECT_THAT(codes_of(runtime), ElementsAre("runtime_not_permitted"));
  runtime.update_permission(std::nullopt);
  EXPECT_TRUE(captures_at(runtime, seconds(1)));
}

TEST_F(RuntimeStates, OneRefusalIsIgnoredAndLastingOnesEndTheReading) {
  ProcessRuntime runtime(process_.found_runtime(), memory_);
  EXPECT_TRUE(captures_at(runtime, {}));
  runtime.update_permission("it has another user.");
  EXPECT_EQ(runtime.state(), RuntimeState::read);
  EXPECT_THAT(codes_of(runtime), IsEmpty());
  for (int i = 1; i < ProcessRuntime::kMaxRefusals; ++i)
    runtime.update_permission("it has another user.");
  EXPECT_TRUE(runtime.has_given_up());
  EXPECT_EQ(runtime.state(), RuntimeState::not_permitted);
  EXPECT_THAT(codes_of(runtime), ElementsAre("runtime_not_permitted"));
}

}  // namespace
}  // namespace stackwire::runtimes
