#pragma once

#include <functional>
#include <set>
#include <string>

#include "server/sources/cdp/runtime_scripts.h"
#include "server/sources/remote/rpc.h"

namespace stackwire::remote {

/// Asks one V8 thread for the text and the source map of each script that was sampled. That takes
/// the Debugger domain, which is on only for the moment of asking, and may not pause the program.
class ScriptLookup {
 public:
  ScriptLookup(RuntimeScripts& scripts, RpcSender request)
      : scripts_(scripts), request_(std::move(request)) {}

  /// Starts asking, if the profile has scripts that no earlier one had.
  void look_up(const Profile& profile);

  /// Handles a `Debugger.scriptParsed` event. `Debugger.enable` sends one for each script.
  void note_script(const RpcMessage& event);

 private:
  RuntimeScripts& scripts_;
  RpcSender request_;
  std::set<std::string> seen_;
  std::set<std::string> wanted_;
};

}  // namespace stackwire::remote
