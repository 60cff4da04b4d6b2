// https://chromedevtools.github.io/devtools-protocol/v8/Debugger/
// Only as much of the Debugger domain as DevTools needs to open a frame's source.
#include <algorithm>

#include "profile/base/scanning.h"
#include "profile/formats/cpuprofile/call_frames.h"
#include "profile/model/source_fingerprint.h"
#include "protocol/domains/domain.h"

namespace stackwire::cdp {
namespace debugger {
namespace {

/// The comment that is shown in place of a withheld file, because DevTools shows no error for it.
/// The lines are short, or DevTools would treat the text as minified code and reformat it.
std::string notice_for(const std::string& url, std::string_view why_withheld) {
  constexpr std::size_t kColumns = 70;
  const std::string_view marker = url.ends_with(".py") ? "#" : "//";
  std::string notice;
  std::string line(marker);
  while (!why_withheld.empty()) {
    const std::string_view word = take_until(why_withheld, ' ');
    if (line != marker && line.size() + word.size() > kColumns)
      notice += std::exchange(line, marker) + '\n';
    line.append(" ").append(word);
  }
  return notice + line + '\n';
}

void announce(const MethodCall& call, std::int32_t id, const std::string& url) {
  // A source that is not available locally may be downloaded when it is opened, so its length is
  // unknown.
  constexpr std::ptrdiff_t kUnknownLines = 1 << 24;
  const std::optional<std::string> text = call.client.service.find_source(url, "").text;
  call.emit("Debugger.scriptParsed",
            {{"scriptId", std::to_string(id)},
             {"url", url},
             {"startLine", 0},
             {"startColumn", 0},
             {"endLine", text ? std::ranges::count(*text, '\n') : kUnknownLines},
             {"endColumn", 0},
             {"executionContextId", 1},
             {"hash", std::to_string(std::hash<std::string>()(text.value_or(url)))}});
}

// @cdp Debugger.enable: DevTools' Performance panel disables the domain at Record and enables it at
// Stop. It forgets all scripts in between, so they are announced again.
ResultText enable(MethodCall& call) {
  const auto enabled = [] { return to_text({{"debuggerId", "stackwire"}}); };
  DebuggerState& state = call.session.debugger;
  if (std::exchange(state.enabled, true) || state.scripts.empty()) return enabled();
  return call.defer(Effort::light, [&call, &state, enabled] {
    for (const auto& [id, script] : state.scripts) announce(call, id, script.url);
    return enabled();
  });
}

ResultText disable(MethodCall& call) {
  call.session.debugger.enabled = false;
  return kDone;
}

ResultText get_script_source(MethodCall& call) {
  const std::string wanted = call.params.required(&Params::text, "scriptId");
  const auto& scripts = call.session.debugger.scripts;
  const std::optional<std::int32_t> id = parse_number<std::int32_t>(wanted);
  const auto found = id ? scripts.find(*id) : scripts.end();
  if (found == scripts.end())
    throw ProtocolError(ErrorCode::server_error, "No script for id: " + wanted);
  const DebuggerState::Script script = found->second;
  return call.defer(Effort::light, [&call, script] {
    SourceText source = call.client.service.find_source(script.url, script.build_id);
    // A changed file is withheld, because DevTools would show the recorded times on the wrong
    // lines.
    if (source.text && !script.fingerprint.empty() &&
        script.fingerprint != source_fingerprint(*source.text))
      source = {.why_withheld =
                    "This file has changed since the recording, so the recorded line numbers no "
                    "longer match it."};
    return to_text({{"scriptSource",
                     source.text ? *source.text : notice_for(script.url, source.why_withheld)}});
  });
}

constexpr std::array kMethods = {Method{"enable", enable}, Method{"disable", disable},
                                 Method{"getScriptSource", get_script_source}};
constexpr std::array<std::string_view, 1> kEvents = {"scriptParsed"};

}  // namespace
}  // namespace debugger

constinit const Domain kDebuggerDomain{"Debugger", debugger::kMethods, debugger::kEvents};

void offer_scripts(MethodCall& call, const Profile& profile) {
  if (!call.client.service.find_source) return;
  DebuggerState& state = call.session.debugger;
  const std::vector<std::int32_t> ids = devtools_script_ids(profile);
  auto build_ids = build_ids_of_sources(profile);
  if (call.session.target->is_upload) build_ids.clear();
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const std::string& url = profile.functions[i].url;
    if (url.empty()) continue;
    const auto [script, is_new] =
        state.scripts.try_emplace(ids[i], DebuggerState::Script{url, build_ids[url]});
    const auto recorded = profile.source_fingerprints.find(script->second.url);
    script->second.fingerprint =
        recorded == profile.source_fingerprints.end() ? "" : recorded->second;
    if (is_new && state.enabled) debugger::announce(call, ids[i], url);
  }
}

}  // namespace stackwire::cdp
