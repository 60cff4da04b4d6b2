#include "profile/formats/trace/embedded_sources.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "profile/base/encoding.h"
#include "profile/formats/cpuprofile/call_frames.h"
#include "profile/formats/input/trace_event.h"
#include "profile/formats/trace/events.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {
namespace {

constexpr std::string_view kScriptTargetCategory = "disabled-by-default-devtools.target-rundown";
constexpr std::string_view kScriptCategory = "disabled-by-default-devtools.v8-source-rundown";
constexpr std::string_view kScriptTextCategory =
    "disabled-by-default-devtools.v8-source-rundown-sources";

/// DevTools recognises the event by its category. It is a metadata event, so no viewer draws it.
std::string script_event(std::string_view category, std::int32_t script_id,
                         const OrderedJson& fields) {
  JsonWriter out = open_trace_event({.name = "ScriptCatchup", .category = category});
  out.key("data").open_object().members({{"isolate", "1"}, {"scriptId", script_id}});
  return out.members(fields).finish();
}

std::array<std::string, 3> script_events(std::int32_t id, const std::string& url,
                                         const std::string& text) {
  // DevTools shows a script only if it belongs to a page, so all are given to a made-up one.
  return {script_event(kScriptTargetCategory, id,
                       {{"frame", "sources"},
                        {"frameType", "page"},
                        {"url", "process://sources/"},
                        {"v8context", "1"},
                        {"origin", ""},
                        {"isDefault", true},
                        {"contextType", "default"}}),
          script_event(kScriptCategory, id,
                       {{"executionContextId", 1},
                        {"url", url},
                        {"hash", std::to_string(std::hash<std::string>()(text))},
                        {"endLine", std::ranges::count(text, '\n')}}),
          script_event(kScriptTextCategory, id, {{"length", text.size()}, {"sourceText", text}})};
}

OutputGenerator events_with_sources(Selection selection, EmbeddedSources sources) {
  // The sources come first, because DevTools resolves links in the first page that it meets.
  const Profile& profile = selection.profile();
  const std::vector<std::int32_t> ids = devtools_script_ids(profile);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    // A file can have several script ids. DevTools finds the text of the others by the URL.
    const auto source = sources.extract(profile.functions[i].url);
    if (!source) continue;
    std::array events = script_events(ids[i], source.key(), source.mapped());
    for (std::string& event : events) co_yield std::move(event);
  }
  for (OutputGenerator batches = devtools_event_batches(selection); auto batch = batches.next();)
    co_yield std::move(*batch);
}

/// The combined content of one script's events.
struct EmbeddedScript {
  std::string url;
  std::optional<std::string> text;
};

/// By isolate and script id.
using EmbeddedScripts = std::map<std::pair<std::string, std::string>, EmbeddedScript>;

void read_script_data(json::Value data, EmbeddedScripts& scripts) {
  std::pair<std::string, std::string> id;
  EmbeddedScript part;
  json::for_each_field(data, [&](std::string_view key, json::Value value) {
    if (key == "isolate") id.first = json::label(value).value_or("");
    if (key == "scriptId") id.second = json::label(value).value_or("");
    if (key == "url") part.url = json::text(value).value_or("");
    if (key == "sourceText") part.text = json::text(value);
  });
  EmbeddedScript& script = scripts[id];
  if (!part.url.empty()) script.url = std::move(part.url);
  if (part.text) script.text = std::move(part.text);
}

}  // namespace

OutputGenerator write_trace_with_sources(Selection selection, EmbeddedSources sources) {
  return trace_file(events_with_sources(std::move(selection), std::move(sources)),
                    json_members({{"metadata", {{"enhancedTraceVersion", 1}}}}));
}

EmbeddedSources read_embedded_sources(Bytes saved) {
  Bytes content = decode(std::move(saved));
  if (content.data.find(kScriptTextCategory) == std::string_view::npos) return {};
  Input input("", std::move(content));
  if (!input.is_json_object()) return {};
  EmbeddedScripts scripts;
  json::read(input, [&](json::Value root) {
    json::with_field(root, "traceEvents", [&](json::Value events) {
      for_each_event(events, [&](const TraceEvent& event, const auto& args) {
        // Chrome splits a large script over events of another name, which are left out.
        if (event.name != "ScriptCatchup" || !event.category.starts_with(kScriptCategory)) return;
        args([&](std::string_view key, json::Value data) {
          if (key == "data") read_script_data(data, scripts);
        });
      });
    });
  });
  EmbeddedSources sources;
  for (auto& [id, script] : scripts) {
    if (script.text && !script.url.empty()) sources.emplace(script.url, std::move(*script.text));
  }
  return sources;
}

}  // namespace stackwire
