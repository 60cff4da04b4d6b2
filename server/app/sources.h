#pragma once

#include "protocol/recording/source.h"
#include "protocol/recording/target.h"
#include "server/app/launched_command.h"
#include "server/app/options.h"
#include "server/sources/cdp/runtime_scripts.h"

namespace stackwire::cli {

/// What the SOURCES of a command line name.
struct Sources {
  /// The command is forked and held: the caller releases it. Throws `Error`.
  explicit Sources(const SourceOptions& options);

  /// Whether every live source has ended.
  [[nodiscard]] bool ended() const;
  /// How many of those that have not ended stand so.
  [[nodiscard]] std::size_t count(Presence presence) const;

  Command command;
  Service service;
};

/// The sources that --dart, --cdp and --firefox name. None of them need be up.
std::vector<std::unique_ptr<Source>> runtime_sources(
    const SourceOptions& options, const std::shared_ptr<remote::RuntimeScripts>& scripts);

/// What is wrong with the value of one of these options. Empty if nothing is.
std::string address_fault(const std::string& text);

}  // namespace stackwire::cli
