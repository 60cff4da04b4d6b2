#pragma once

#include "profile/base/log.h"
#include "profile/native/machine/file_access.h"
#include "protocol/recording/source.h"
#include "server/capture/plan/capture_plan.h"
#include "server/files/source_files.h"

namespace stackwire {

struct NativeOptions : SamplingOptions {
  native::SymbolOptions symbols;
  /// If set, it is told of the source files that the programs' debug information names.
  std::shared_ptr<SourceFiles> source_files;
};

/// Decides what `SamplerKind::automatic` means here, and logs the reason if that is ptrace. Only
/// ptrace gives the metric `wall`.
SamplerKind choose_sampler(SamplerKind asked, bool wall, const Log& log);

struct NativeProgram {
  int pid = 0;
  /// If empty, the process's command line.
  std::string title;
  /// If set, whether the process is still held before its exec, where sampling is then to start.
  std::function<bool()> is_held;
  /// Set if the process was started with the allocation sampler preloaded.
  std::shared_ptr<native::HeapRing> heap_ring;
};

/// Samples the machine code of a process and its descendants. Throws `Error` if there is no such
/// process.
std::unique_ptr<Source> native_source(NativeProgram program, NativeOptions options);

/// Samples the processes of a group and their descendants, and follows them across restarts. It
/// logs the processes that it finds. Throws `Error` if there is no such cgroup.
std::unique_ptr<Source> group_source(native::GroupChoice choice, NativeOptions options, Log log);

}  // namespace stackwire
