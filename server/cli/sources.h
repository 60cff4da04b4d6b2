#pragma once

#include "protocol/recording/target.h"
#include "server/cli/options.h"
#include "server/system/child_process.h"

namespace stackwire::cli {

/// What the SOURCES of a command line name.
struct Sources {
  /// The command is forked and held: the caller releases it. Throws `Error`.
  explicit Sources(const SourceOptions& options);

  /// Whether every live source has ended.
  [[nodiscard]] bool ended() const;

  std::optional<ChildProcess> command;
  Service service;
};

}  // namespace stackwire::cli
