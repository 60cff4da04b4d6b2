#pragma once

#include <memory>
#include <vector>

#include "server/sources/cdp/runtime_scripts.h"
#include "server/sources/remote/attachment.h"
#include "server/sources/runtime_sources.h"

namespace stackwire::remote {

enum class Engine : std::uint8_t { node, deno, chromium, react_native };

struct CdpTarget {
  std::string id;
  std::string title;
  std::string url;
  /// The path and query of its websocket.
  std::string path;
  /// Deno sets this to "deno". It is needed because newer Deno paths have no `/ws/`, and look like
  /// those of Node.js.
  std::string description;

  /// Detects the engine from the style of the path, or else from the description.
  [[nodiscard]] Engine engine() const;
  [[nodiscard]] std::string_view engine_name() const;
  /// The engine and the title.
  [[nodiscard]] std::string program() const;
};

/// The targets of /json/list that run scripts. Throws `Refused` if the server has no such list.
std::vector<CdpTarget> list_targets(const Address& address);

/// Returns the target that `choice` matches, or the only target. Throws `Refused` with a list if
/// several match. Throws a plain `Error` if none does, because the target may still be opened
/// later.
CdpTarget choose_target(const std::vector<CdpTarget>& targets, const std::string& choice);

/// Samples Node.js or Deno with every worker, or Hermes, through the Profiler domain.
std::unique_ptr<Attachment> profiler_session(std::unique_ptr<ClientSocket> connection,
                                             const CdpTarget& target, ObjectSampling objects,
                                             PendingSamples& pending, RuntimeScripts& scripts);

/// Samples Chromium or React Native through the Tracing domain. Its `start` throws `Refused` if the
/// target will not trace. It uses no other domain: React Native does not trace while Debugger is
/// enabled.
std::unique_ptr<Attachment> tracing_session(std::unique_ptr<ClientSocket> connection,
                                            const CdpTarget& target, PendingSamples& pending);

}  // namespace stackwire::remote
