#pragma once

#include "server/app/options.h"
#include "server/capture/child_process.h"

namespace stackwire::app {

/// The setup for allocation sampling, which must exist before the command is forked.
struct MemorySetup {
  /// Sets up nothing unless the options have a command and ask for memory. Throws `Error`.
  explicit MemorySetup(const SourceOptions& options);

  std::shared_ptr<native::HeapRing> heap_ring;
  /// Where the agents of Java and Node.js connect, or empty.
  std::string agent_address;
  Environment environment;
};

}  // namespace stackwire::app
