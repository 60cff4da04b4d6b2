#pragma once

#include <functional>

#include "profile/runtimes/process_runtime.h"
#include "tests/replay/memory_image.h"
#include "tests/replay/recorded_files.h"

namespace stackwire::replay {

/// Returns null if no code is mapped at the address. The result must stay valid.
using FindCode = std::function<const CodeFacts*(std::uint64_t address)>;

/// The result refers to the bytes of `sample`.
native::SampleRecord sample_record_of(native::Arch arch, const RecordedSample& sample);
/// The value of a register in a sample from x86-64.
std::uint64_t register_of(const RecordedSample& sample, std::uint8_t number);

/// Captures, unwinds and splices a sample. The text has the diagnostics, the thread's wait and
/// name, and a line for each frame, outermost first. Equal frames in a row share a line. The
/// suspended tasks follow, if the sample has them.
std::string describe_sample(runtimes::ProcessRuntime& runtime, native::Arch arch,
                            const RecordedSample& sample, const FindCode& find_code);
/// Describes a sample of native code. `runtime` is null unless it is a Go program.
std::string describe_sample(runtimes::ProcessRuntime* runtime, native::Arch arch,
                            const RecordedSample& sample, RecordedFiles& files);

/// Lists the tasks afresh, and reads those that are suspended.
std::vector<native::SuspendedTask> read_tasks(native::TaskReader& reader);

/// A recorded process, for a reader to run against. The recording must outlive it.
class ReplayedProcess {
 public:
  explicit ReplayedProcess(const Recording& recording) : recording_(recording) {}

  /// The result must not outlive this object.
  [[nodiscard]] runtimes::FoundRuntime found_runtime() const;
  /// A test may write to the memory.
  [[nodiscard]] const std::shared_ptr<MemoryImage>& memory() const { return memory_; }

  /// Brings the memory to the moment of a sample. Samples must come in their order.
  void advance_to(const RecordedSample& sample);
  /// Calls `describe_sample` with the recorded code.
  std::string describe(runtimes::ProcessRuntime& runtime, const RecordedSample& sample) const;

 private:
  const Recording& recording_;
  std::shared_ptr<MemoryImage> memory_ = std::make_shared<MemoryImage>();
  std::vector<native::AddressRange> code_in_files_;
};

/// The text of all samples, each under the heading "sample N".
std::string replay_all(const Recording& recording);

}  // namespace stackwire::replay
