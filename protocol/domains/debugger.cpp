// https://chromedevtools.github.io/devtools-protocol/v8/Debugger/
// Only as much of the Debugger domain as DevTools needs to open a frame's source.
#include <algorithm>
#include <set>

#include "profile/formats/cpuprofile/call_frames.h"
#include "protocol/domains/domain.h"

namespace stackwire::cdp {
namespace debugger {
namespace {

void announce(const MethodCall& call, std::int32_t id, const std::string& url,
              const std::string& text) {
  call.emit("Debugger.scriptParsed", {{"scriptId", std::to_string(id)},
                                      {"url", url},
                                      {"startLine", 0},
                                      {"startColumn", 0},
                                      {"endLine", std::ranges::count(text, '\n')},
                                      {"endColumn", 0},
                                      {"executionContextId", 1},
                                      {"hash", std::to_string(std::hash<std::string>()(text))}});
}

// @cdp Debugger.enable: DevTools' Performance panel disables the domain at Record and enables it at
// Stop. It forgets all scripts in between, so they are announced again.
ResultText enable(MethodCall& call) {
  constexpr const char* kEnabled = R"({"debuggerId":"stackwire"})";
  DebuggerState& state = call.session.debugger;
  if (std::exchange(state.enabled, true) || state.scripts.empty()) return kEnabled;
  return call.defer(Effort::light, [&call, &state] {
    for (const auto& [id, url] : state.scripts) {
      if (const auto text = call.client.service.source_text(url)) announce(call, id, url, *text);
    }
    return kEnabled;
  });
}

ResultText disable(MethodCall& call) {
  call.session.debugger.enabled = false;
  return kDone;
}

ResultText get_script_source(MethodCall& call) {
  const std::string wanted = call.params.required(&Params::text, "scriptId");
  return call.defer(Effort::light, [&call, wanted] {
    for (const auto& [id, url] : call.session.debugger.scripts) {
      if (std::to_string(id) != wanted) continue;
      if (const auto text = call.client.service.source_text(url)) {
        return to_text({{"scriptSource", *text}});
      }
    }
    throw ProtocolError(ErrorCode::server_error, "No script for id: " + wanted);
  });
}

constexpr std::array kMethods = {Method{"enable", enable}, Method{"disable", disable},
                                 Method{"getScriptSource", get_script_source}};
constexpr std::array<std::string_view, 1> kEvents = {"scriptParsed"};

}  // namespace
}  // namespace debugger

constinit const Domain kDebuggerDomain{"Debugger", debugger::kMethods, debugger::kEvents};

void offer_scripts(MethodCall& call, const Profile& profile) {
  if (!call.client.service.source_text) return;
  DebuggerState& state = call.session.debugger;
  const std::vector<std::int32_t> ids = devtools_script_ids(profile);
  std::set<std::int32_t> tried;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const std::string& url = profile.functions[i].url;
    if (url.empty() || state.scripts.contains(ids[i]) || !tried.insert(ids[i]).second) continue;
    const std::optional<std::string> text = call.client.service.source_text(url);
    if (!text) continue;
    state.scripts.emplace(ids[i], url);
    if (state.enabled) debugger::announce(call, ids[i], url, *text);
  }
}

}  // namespace stackwire::cdp
