#include "profile/formats/cpuprofile/call_frames.h"

#include <fmt/compile.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <nlohmann/json.hpp>
#include <tuple>

#include "profile/base/json_text.h"
#include "profile/render/json_writer.h"

namespace stackwire {
namespace {

/// DevTools colours by URL, so code with no source file is coloured by its library.
std::string_view shown_url(const Function& frame) {
  return frame.url.empty() ? frame.library : frame.url;
}

/// The result is above the ids that runtimes assign, which count up from 1.
std::int32_t script_id_from_hash(std::size_t hash) {
  return static_cast<std::int32_t>((1U << 29) + hash % (1U << 30));
}

std::string heading_json(std::string_view name, std::int32_t script_id, std::string_view url) {
  return json_text({{"functionName", name},
                    {"scriptId", std::to_string(script_id)},
                    {"url", url},
                    {"lineNumber", -1},
                    {"columnNumber", -1}});
}

}  // namespace

std::vector<std::int32_t> devtools_script_ids(const Profile& profile) {
  boost::unordered_flat_map<std::int32_t, std::string_view> url_of_script;
  boost::unordered_flat_set<std::tuple<std::int32_t, std::string_view, std::int32_t>> functions;
  const auto claim = [&](std::int32_t id, const Function& frame) {
    return url_of_script.try_emplace(id, shown_url(frame)).first->second == shown_url(frame) &&
           functions.emplace(id, frame.name, frame.line).second;
  };
  const auto choose = [&](const Function& frame) {
    const std::string_view url = shown_url(frame);
    if ((frame.script_id > 0 || url.empty()) && claim(frame.script_id, frame)) {
      return frame.script_id;
    }
    std::int32_t id = script_id_from_hash(std::hash<std::string_view>()(url));
    if (claim(id, frame)) return id;
    for (id = script_id_from_hash(FunctionHash()(view(frame))); !claim(id, frame);) ++id;
    return id;
  };
  std::vector<std::int32_t> ids;
  ids.reserve(profile.functions.size());
  for (const Function& frame : profile.functions) ids.push_back(choose(frame));
  return ids;
}

CallFrames::CallFrames(const Profile& profile, Use use)
    : profile_(profile),
      use_(use),
      script_ids_(devtools_script_ids(profile)),
      ordinary_(profile.functions.size()) {}

std::optional<std::string> CallFrames::unreserved(std::string_view name) const {
  const bool is_reserved =
      name == "(idle)" ||
      (use_ == Use::trace && (name == "(program)" || name == kGarbageCollectorName));
  if (!is_reserved) return std::nullopt;
  return fmt::format("[{}]", name.substr(1, name.size() - 2));
}

std::string_view CallFrames::json(FunctionId frame, bool outermost) {
  const std::string_view name = profile_[frame].name;
  if (const auto other = outermost ? unreserved(name) : std::nullopt)
    return special_.emplace_back(make_json(frame, *other));
  std::string& json = ordinary_[index_of(frame)];
  if (json.empty()) json = make_json(frame, name);
  return json;
}

std::string_view CallFrames::heading(std::string_view name) {
  return special_.emplace_back(heading_json(name, 0, ""));
}

std::string_view CallFrames::heading_in_file(std::string_view name, FunctionId function) {
  return special_.emplace_back(heading_json(name, script_id(function), profile_[function].url));
}

std::string_view CallFrames::annotation(std::string_view name, bool outermost) {
  const std::optional<std::string> other = outermost ? unreserved(name) : std::nullopt;
  if (other) name = *other;
  auto found = annotations_.find(name);
  // DevTools colours script id 0 yellow, like JavaScript, and any other script by its URL.
  if (found == annotations_.end())
    found = annotations_.emplace(name, heading_json(name, -1, "")).first;
  return found->second;
}

std::string CallFrames::make_json(FunctionId id, std::string_view shown_name) const {
  const Function& frame = profile_[id];
  const std::int32_t script_id = script_ids_[index_of(id)];
  JsonList original;
  if (shown_name != frame.name) original.add(R"("functionName":)" + json_string(frame.name));
  if (script_id != frame.script_id)
    original.add(R"("scriptId":)" + std::to_string(frame.script_id));
  if (shown_url(frame) != frame.url) original.add(R"("url":"")");

  fmt::memory_buffer json;
  const auto out = fmt::appender(json);
  fmt::format_to(out,
                 FMT_COMPILE(R"({{"functionName":{},"scriptId":"{}","url":{},"lineNumber":{},)"
                             R"("columnNumber":{},"kind":"{}")"),
                 json_string(shown_name), script_id, json_string(shown_url(frame)), frame.line,
                 frame.column, to_string(frame.kind));
  if (!frame.library.empty()) fmt::format_to(out, R"(,"library":{})", json_string(frame.library));
  if (!frame.system_name.empty())
    fmt::format_to(out, R"(,"systemName":{})", json_string(frame.system_name));
  if (!original.empty()) fmt::format_to(out, FMT_COMPILE(R"(,"original":{{{}}})"), original.text());
  json.push_back('}');
  return fmt::to_string(json);
}

}  // namespace stackwire
