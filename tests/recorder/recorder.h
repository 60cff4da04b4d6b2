#pragma once

#include <memory>

#include "profile/native/resolve/address_space.h"
#include "profile/native/resolve/binaries.h"
#include "server/capture/runtimes/runtime_finder.h"
#include "tests/replay/replay.h"

namespace stackwire::replay {

/// Records the samples of one process. It has two readers of the runtime. One previews samples, and
/// the other sees only those that are kept, so that its caches fill as they will in the replay.
class Recorder {
 public:
  explicit Recorder(int pid);

  /// Follows the mappings of the process. False until it has a runtime.
  bool update();
  /// The text that the sample would have. Its thread must be stopped.
  std::string preview(const RecordedSample& sample);
  void keep(RecordedSample sample);

  /// Throws `Error` unless the recording replays to the text that the live process gave.
  Recording finish();

 private:
  class RecordingMemory;

  runtimes::FoundRuntime with_recorded_answers(runtimes::FoundRuntime found);
  const CodeFacts* find_code(std::uint64_t address, std::map<std::uint64_t, CodeFacts>& known);

  int pid_;
  std::shared_ptr<const native::FileAccess> files_;
  native::RuntimeFinder finder_;
  native::Binaries binaries_;
  std::vector<procfs::Map> maps_;
  native::AddressSpace address_space_;
  std::shared_ptr<RecordingMemory> memory_;
  std::optional<runtimes::ProcessRuntime> previewer_;
  std::optional<runtimes::ProcessRuntime> recorded_;

  Recording recording_;
  /// All exports that were listed, and whether each was asked for by its full name.
  std::map<std::string, std::pair<native::LoadedBinary::Export, bool>> listed_exports_;
  /// All that was fetched for the samples so far.
  MemoryImage fetched_;
  std::string text_;
};

}  // namespace stackwire::replay
