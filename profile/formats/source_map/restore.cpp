
#include <algorithm>
#include <filesystem>
#include <set>

#include "profile/base/text.h"
#include "profile/formats/input/parsing.h"
#include "profile/formats/source_map/source_map.h"
#include "profile/model/copy.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kSourceMapUnused{
    "source_map_unused",
    "{} matches no script in the profile. Name the map after its script, such as app.js.map for "
    "app.js. For Hermes bytecode, use the map that hermesc wrote."};
constexpr DiagnosticKind kSourceMapMismatch{"source_map_mismatch",
                                            "{} does not cover {} of the {} functions in its "
                                            "script. Check that it comes from the same build."};

using Segment = SourceMap::Segment;
/// By the URL of the script. Bytecode has the empty one.
using MapsByScript = std::map<std::string, const SourceMap*, std::less<>>;

bool is_mappable(const Function& frame) {
  return frame.kind == FunctionKind::script && frame.line >= 0;
}

/// Returns the scripts that a map belongs to: those with its name, else the one with the same name
/// up to the first dot (`index.bundle` for `index.android.bundle.map`), else the only script.
std::vector<std::string_view> scripts_for(const SourceMap& map,
                                          const std::set<std::string_view>& scripts,
                                          bool only_map) {
  if (!map.script_url.empty()) return {map.script_url};
  std::string_view own = file_name(map.path);
  take_suffix(own, ".gz");
  take_suffix(own, ".map");
  const auto stem = [](std::string_view name) { return name.substr(0, name.find('.')); };
  const bool for_bytecode = !map.bytecode_functions.empty();
  if (for_bytecode && scripts.contains("")) return {""};

  std::vector<std::string_view> named;
  std::vector<std::string_view> alike;
  for (const std::string_view url : scripts) {
    // Metro's URLs may have "//&" in place of "?".
    const std::string_view name = file_name(url.substr(0, url.find("//&")));
    if (name.empty()) continue;
    if (name == own || name == file_name(map.file)) named.push_back(url);
    if (stem(name) == stem(own)) alike.push_back(url);
  }
  if (!named.empty()) return named;
  if (alike.size() == 1) return alike;
  if (!only_map || scripts.size() != 1) return {};
  // Bytecode is all on one line, unlike the bundle that it was compiled from.
  const bool one_line = map.segments.empty() || map.segments.back().generated.line == 0;
  if (scripts.contains("") && !one_line) return {};
  return {*scripts.begin()};
}

/// Returns the segment at the function's start, or null if the map does not cover the function, as
/// for Hermes' internal bytecode.
const Segment* start_of(const Function& frame, const SourceMap& map) {
  const auto& starts = map.bytecode_functions;
  if (!starts.empty() && !std::ranges::binary_search(starts, frame.column)) return nullptr;
  return map.find({frame.line, std::max(frame.column, 0)});
}

/// Returns the original name of the identifier that named a function. V8 and Gecko locate a
/// function at its parameter list, where the mapped name may be a parameter's, so the name must be
/// at the expected distance before it.
std::optional<std::string_view> identifier_of(const Function& frame, const SourceMap& map,
                                              const Segment& start) {
  if (frame.name.empty()) return std::nullopt;
  const auto named_at = [&](std::int64_t column) -> const Segment* {
    if (column < 0 || column > INT32_MAX) return nullptr;
    const Segment* found = map.find({frame.line, static_cast<std::int32_t>(column)});
    const bool exact = found != nullptr && found->generated.column == column;
    return exact && found->name != SourceMap::kNone ? found : nullptr;
  };
  if (frame.name.find('.') == std::string::npos) {
    for (const std::string_view between :
         {"", "=", " = ", "=function", ": function", " = function", " = function "}) {
      const Segment* name = named_at(frame.column - std::ssize(frame.name) - std::ssize(between));
      if (name != nullptr) return map.names[name->name];
    }
  }
  // Hermes puts a function at its keyword.
  constexpr auto kKeyword = std::ssize(std::string_view("function "));
  const Segment* name = named_at(frame.column + kKeyword);
  const bool follows = name != nullptr && name->original.line == start.original.line &&
                       name->original.column - start.original.column == kKeyword;
  return follows && start.name == SourceMap::kNone && start.generated.column == frame.column &&
                 name == &start + 1
             ? std::optional<std::string_view>(map.names[name->name])
             : std::nullopt;
}

/// A relative source is relative to the map, which is assumed to be next to its script.
std::string source_url(std::string_view script, const std::string& source) {
  const bool relative = !source.starts_with('/') && source.find(':') == std::string::npos;
  script = script.substr(0, std::min(script.find('?'), script.find("//&")));
  const std::size_t scheme = script.find("://");
  const std::size_t path = scheme == std::string_view::npos ? 0 : script.find('/', scheme + 3);
  if (!relative || path == std::string_view::npos) return source;
  const std::filesystem::path folder = std::filesystem::path(script.substr(path)).parent_path();
  return std::string(script.substr(0, path)) + (folder / source).lexically_normal().string();
}

Function original_frame(const Function& frame, const SourceMap& map) {
  const Segment* start = start_of(frame, map);
  if (start == nullptr) return frame;
  std::optional<std::string_view> name = map.enclosing_function(*start);
  if (!name) name = identifier_of(frame, map, *start);
  if (name == "<anonymous>") name = "";
  return {.name = std::string(name.value_or(frame.name)),
          .url = source_url(frame.url, map.sources[start->source].url),
          .line = start->original.line,
          .column = start->original.column};
}

/// Where a sample has no column, as with V8's own profiler, its line is known only if the generated
/// line comes from just one.
std::uint32_t original_line(const Function& frame, const SourceMap& map, const Location& place) {
  const std::uint32_t line = place.line;
  constexpr std::size_t kSegmentsOfAMinifiedLine = 500;
  const Segment* start = start_of(frame, map);
  if (start == nullptr) return line;
  if (place.column != 0) {
    const Segment* exact = map.find(
        {static_cast<std::int32_t>(line - 1), static_cast<std::int32_t>(place.column - 1)});
    return exact != nullptr && exact->source == start->source ? exact->original.line + 1 : 0;
  }
  const std::span<const Segment> segments = map.line(static_cast<std::int32_t>(line - 1));
  if (segments.size() > kSegmentsOfAMinifiedLine) return 0;
  std::optional<std::int32_t> found;
  for (const Segment& segment : segments) {
    if (segment.source == SourceMap::kNone) continue;
    if (segment.source != start->source ||
        found.value_or(segment.original.line) != segment.original.line)
      return 0;
    found = segment.original.line;
  }
  return static_cast<std::uint32_t>(found.value_or(-1) + 1);
}

MapsByScript match_maps(const Profile& profile, std::span<const SourceMap> maps,
                        ProfileBuilder& builder) {
  std::set<std::string_view> scripts;
  for (const Function& frame : profile.functions) {
    if (is_mappable(frame) && !frame.url.starts_with("node:") && frame.url != "self-hosted")
      scripts.insert(frame.url);
  }
  MapsByScript matched;
  for (const SourceMap& map : maps) {
    check_version(builder, "source map", map.version, 3);
    const std::vector<std::string_view> urls = scripts_for(map, scripts, maps.size() == 1);
    for (const std::string_view url : urls) matched.emplace(url, &map);
    if (urls.empty()) {
      builder.warn(kSourceMapUnused(map.path));
      continue;
    }
    std::size_t functions = 0;
    std::size_t missing = 0;
    for (const Function& frame : profile.functions) {
      if (!is_mappable(frame) || std::ranges::count(urls, frame.url) == 0) continue;
      ++functions;
      if (start_of(frame, map) == nullptr) ++missing;
    }
    if (missing * 2 > functions) {
      builder.warn(kSourceMapMismatch(map.path, missing, functions));
    }
  }
  return matched;
}

}  // namespace

Profile with_sources_restored(const Profile& profile, std::span<const SourceMap> maps) {
  ProfileBuilder builder = builder_like(profile);
  CopyOptions options{.processes_apart = true};
  const auto map_of = [matched = match_maps(profile, maps, builder)](const Function& frame) {
    const auto found = is_mappable(frame) ? matched.find(frame.url) : matched.end();
    return found == matched.end() ? nullptr : found->second;
  };
  options.rewrite = [map_of](const Function& frame) {
    const SourceMap* map = map_of(frame);
    return map == nullptr ? frame : original_frame(frame, *map);
  };
  options.rewrite_line = [map_of](const Function& frame, const Location& place) {
    const SourceMap* map = map_of(frame);
    return map == nullptr ? place.line : original_line(frame, *map, place);
  };
  copy_into(builder, profile, options);
  return std::move(builder).finish();
}

}  // namespace stackwire
