#pragma once

#include <vector>

#include "server/sources/remote/address.h"

namespace stackwire::remote {

enum class Engine : std::uint8_t { node, deno, chromium, react_native };

struct CdpTarget {
  std::string id;
  std::string title;
  std::string url;
  /// Of its websocket.
  std::string path;
  /// "deno" from Deno, whose paths have lost their `/ws/` and now look like those of Node.js.
  std::string description;

  /// Each engine has its own style of path, or else its own description.
  [[nodiscard]] Engine engine() const;
  [[nodiscard]] std::string_view engine_name() const;
  /// The engine and the title.
  [[nodiscard]] std::string program() const;
};

/// The targets of /json/list that run scripts. Throws `Refused` if the server has no such list.
std::vector<CdpTarget> list_targets(const Address& address);

/// The one that `choice` picks, or the only one. Throws `Refused` with a list if several fit, and
/// another `Error` if none does, since it may yet be opened.
CdpTarget choose_target(const std::vector<CdpTarget>& targets, const std::string& choice);

}  // namespace stackwire::remote
