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
  /// With `is_native`, the recording keeps the mapped files, and the process needs no runtime.
  Recorder(int pid, bool is_native);

  /// Follows the mappings of the process. Returns false while a runtime is needed and not found.
  bool update();
  /// The text that the sample would have. Its thread must be stopped.
  std::string preview(const RecordedSample& sample);
  void keep(RecordedSample sample);

  /// Throws `Error` unless the recording replays to the text that the live process gave.
  Recording finish();

 private:
  class RecordingMemory;

  runtimes::FoundRuntime with_recorded_answers(runtimes::FoundRuntime found);
  void add_mapping(const procfs::Map& map);
  const CodeFacts* find_code(std::uint64_t address, std::map<std::uint64_t, CodeFacts>& known);

  int pid_;
  bool is_native_;
  std::shared_ptr<const native::FileAccess> files_;
  native::RuntimeFinder finder_;
  native::Binaries binaries_;
  std::vector<procfs::Map> maps_;
  native::AddressSpace address_space_;
  std::shared_ptr<RecordingMemory> memory_;
  std::unique_ptr<runtimes::ProcessRuntime> previewer_;
  std::unique_ptr<runtimes::ProcessRuntime> recorded_;

  Recording recording_;
  RecordedFiles recorded_files_{recording_.files};
  /// The mappings that are new since the last sample that was kept.
  std::vector<RecordedMapping> new_mappings_;
  /// All exports that were listed, and whether each was asked for by its full name.
  std::map<std::string, std::pair<native::LoadedBinary::Export, bool>> listed_exports_;
  /// All the memory that was fetched for the samples so far.
  MemoryImage fetched_;
  std::string text_;
};

}  // namespace stackwire::replay
