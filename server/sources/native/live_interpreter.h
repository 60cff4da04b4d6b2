#pragma once

#include "profile/native/interpreter.h"
#include "server/system/source_files.h"

namespace stackwire::native {

/// Turns the records of one run of a feed into a source's batches.
struct LiveInterpreter {
  LiveInterpreter(const SymbolOptions& symbols, bool with_switches)
      : binaries(symbols, {}), interpreter(binaries, {.with_switches = with_switches}, builder) {}

  /// Ends the batch at `until`. `sources`, unless it is null, is told of the files that it names.
  void hand_over(Timestamp until, ProfileBuilder& batch, SourceFiles* sources) {
    interpreter.close_batch(until);
    std::swap(batch, builder);
    if (sources == nullptr) return;
    for (const Frame& frame : batch.draft().frames) sources->allow_from_debug_info(frame.url);
  }

  ProfileBuilder builder{Clock::monotonic};
  Binaries binaries;
  Interpreter interpreter;
};

}  // namespace stackwire::native
