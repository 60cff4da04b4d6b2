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
  /// How many of those that have not ended stand so.
  [[nodiscard]] std::size_t count(Presence presence) const;

  std::optional<ChildProcess> command;
  Service service;
};

}  // namespace stackwire::cli
