#include "server/sources/cdp/targets.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "profile/base/text.h"
#include "profile/base/url.h"
#include "server/sources/remote/client_socket.h"
#include "server/sources/remote/message.h"

namespace stackwire::remote {
namespace {

constexpr std::size_t kMaxTitleBytes = 80;
constexpr std::size_t kMaxTargetsShown = 30;

std::string listing(const std::vector<CdpTarget>& targets) {
  std::string text;
  for (std::size_t i = 0; i < std::min(targets.size(), kMaxTargetsShown); ++i) {
    text +=
        fmt::format(R"({}{} "{}")", i == 0 ? "" : ", ", utf8_prefix(targets[i].id, kMaxTitleBytes),
                    utf8_prefix(targets[i].title, kMaxTitleBytes));
  }
  return targets.size() > kMaxTargetsShown ? text + " and more" : text;
}

}  // namespace

Engine CdpTarget::engine() const {
  if (path.starts_with("/inspector/debug")) return Engine::react_native;
  if (path.starts_with("/devtools/")) return Engine::chromium;
  return path.starts_with("/ws/") || description == "deno" ? Engine::deno : Engine::node;
}

std::string_view CdpTarget::engine_name() const {
  constexpr std::array<std::string_view, 4> kNames = {"Node.js", "Deno", "Chromium",
                                                      "React Native"};
  return kNames.at(static_cast<std::size_t>(engine()));
}

std::string CdpTarget::program() const {
  const bool runs_a_file = engine() == Engine::node || engine() == Engine::deno;
  const std::string_view name = utf8_prefix(runs_a_file ? file_name(url) : title, kMaxTitleBytes);
  return fmt::format("{}{}{}", engine_name(), name.empty() ? "" : " ", name);
}

std::vector<CdpTarget> list_targets(const Address& address) {
  const HttpReply reply = ClientSocket(address).get("/json/list");
  if (reply.status != 200 || !reply.body.starts_with('[')) {
    throw Refused(fmt::format("it has no list of targets at /json/list (HTTP {})", reply.status));
  }
  std::vector<CdpTarget> targets;
  for (const Json& entry : parse_control(reply.body)) {
    // Chromium also lists frames, workers and parts of its own interface.
    const std::string type = entry.value("type", "node");
    if (type != "page" && type != "node" && type != "webview") continue;
    // Only the path is taken: behind a forwarded port, the target's own address leads elsewhere.
    const auto websocket = parse_url(entry.value("webSocketDebuggerUrl", ""));
    if (!websocket || websocket->encoded_path().empty()) continue;
    targets.push_back({entry.value("id", ""), entry.value("title", ""), entry.value("url", ""),
                       std::string(websocket->encoded_target()), entry.value("description", "")});
  }
  return targets;
}

CdpTarget choose_target(const std::vector<CdpTarget>& targets, const std::string& choice) {
  if (targets.empty()) throw Error("it lists no targets");
  std::vector<CdpTarget> fitting;
  for (const CdpTarget& target : targets) {
    if (!choice.empty() && target.id == choice) return target;
    if (target.title.find(choice) != std::string::npos ||
        target.url.find(choice) != std::string::npos) {
      fitting.push_back(target);
    }
  }
  if (fitting.empty()) {
    throw Error(fmt::format(R"(--target "{}" matches none of {})", choice, listing(targets)));
  }
  if (fitting.size() > 1) {
    throw Refused("it has several targets; choose with --target one of " + listing(fitting));
  }
  return fitting.front();
}

}  // namespace stackwire::remote
