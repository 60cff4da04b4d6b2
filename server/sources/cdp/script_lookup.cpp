#include "server/sources/cdp/script_lookup.h"

namespace stackwire::remote {

void ScriptLookup::look_up(const Profile& profile) {
  constexpr std::size_t kMaxScripts = 10'000;
  bool has_new = false;
  for (const Function& function : profile.functions) {
    if (!function.url.starts_with("file:") || seen_.size() == kMaxScripts ||
        !seen_.insert(function.url).second)
      continue;
    wanted_.insert(function.url);
    has_new = true;
  }
  if (!has_new) return;
  // Pauses are skipped first, or a `debugger` statement could come between the two requests.
  request_("Debugger.setSkipAllPauses", {{"skip", true}}, {});
  request_("Debugger.enable", Json::object(),
           [this](const RpcMessage&) { request_("Debugger.disable", Json::object(), {}); });
}

void ScriptLookup::note_script(const RpcMessage& event) {
  const std::string url = event.parameter("url");
  if (wanted_.erase(url) == 0 || scripts_.add_map(url, event.parameter("sourceMapURL"))) return;
  request_("Debugger.getScriptSource", {{"scriptId", event.parameter("scriptId")}},
           [this, url](const RpcMessage& reply) {
             // An oversized script is skipped, so that it does not end the recording.
             if (reply.error || reply.text.data.size() > kMaxControlBytes) return;
             const Json text = reply.body().value("scriptSource", Json());
             if (text.is_string()) scripts_.add_text(url, text);
           });
}

}  // namespace stackwire::remote
