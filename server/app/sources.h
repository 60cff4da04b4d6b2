#pragma once

#include "protocol/recording/source.h"
#include "protocol/recording/target.h"
#include "server/app/frontend.h"
#include "server/app/launched_command.h"
#include "server/app/memory_setup.h"
#include "server/sources/cdp/runtime_scripts.h"

namespace stackwire::app {

/// The targets that the options name, and the service that records them.
struct Sources {
  /// Forks the command and leaves it paused, for the caller to release. Throws `Error`.
  Sources(const SourceOptions& options, const Frontend& frontend);

  /// Whether every live source has ended.
  [[nodiscard]] bool ended() const;
  /// Counts the live sources in this state, leaving out those that have ended.
  [[nodiscard]] std::size_t count(Presence presence) const;

  MemorySetup memory;
  Command command;
  Service service;
  /// Whether a source is a name, a cgroup or the machine, which outlasts its present processes.
  bool follows_restarts;
};

/// Makes the Dart, CDP and Firefox sources that the options name. They need not be running yet.
std::vector<std::unique_ptr<Source>> runtime_sources(
    const SourceOptions& options, const std::shared_ptr<remote::RuntimeScripts>& scripts,
    const Log& log);

}  // namespace stackwire::app
