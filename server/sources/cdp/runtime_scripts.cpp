#include "server/sources/cdp/runtime_scripts.h"

#include <filesystem>
#include <set>

#include "profile/base/error.h"
#include "profile/base/url.h"
#include "profile/model/source_fingerprint.h"
#include "server/sources/cdp/map_url.h"
#include "server/sources/remote/listening_program.h"

namespace stackwire::remote {
namespace {

constexpr std::size_t kMaxRuntimeMaps = 10'000;
constexpr std::size_t kMaxRuntimeMapBytes = std::size_t{256} << 20;

/// Resolves `reference` relative to the file `base`. Returns nothing for a scheme other than file:.
std::optional<std::filesystem::path> path_beside(const std::filesystem::path& base,
                                                 const std::string& reference) {
  if (reference.find("://") != std::string::npos) return path_of_file_url(reference);
  return (base.parent_path() / reference).lexically_normal();
}

std::string map_url_in_file(const std::string& url, const SourceFiles& files) {
  const std::optional<std::string> path =
      url.ends_with("js") ? path_of_file_url(url) : std::nullopt;
  const std::optional<Bytes> script =
      path ? files.read_for_script(url, *path, kMaxRuntimeMapBytes) : std::nullopt;
  return std::string(script ? map_url_in(script->data) : "");
}

/// Adds the fingerprints that are missing: a runtime's own profiler records none, and the files
/// that a source map names have not been read yet.
void add_missing_fingerprints(Profile& profile, const SourceFiles& files) {
  std::set<std::string_view> tried;
  for (const Function& function : profile.functions) {
    if (function.kind != FunctionKind::script || !tried.insert(function.url).second ||
        profile.source_fingerprints.contains(function.url) || !path_of_file_url(function.url))
      continue;
    if (const std::optional<std::string> text = files.find(function.url).text)
      profile.source_fingerprints[function.url] = source_fingerprint(*text);
  }
}

}  // namespace

std::shared_ptr<RuntimeScripts> RuntimeScripts::of_runtime(const Address& address) const {
  auto scripts = std::make_shared<RuntimeScripts>(*this);
  scripts->runtime_ = address;
  return scripts;
}

bool RuntimeScripts::add_map(const std::string& url, const std::string& map_url) {
  std::optional<std::filesystem::path> place = path_of_file_url(url);
  if (!place) return false;
  if (runtime_) files_->allow_from_debug_info(url, listening_program(*runtime_));
  std::optional<Bytes> saved;
  if (map_url.starts_with("data:")) {
    saved = decode_data_url(map_url);
  } else if (place = path_beside(*place, map_url); place && place->extension() == ".map") {
    saved = files_->read_for_script(url, *place, kMaxRuntimeMapBytes);
  }
  if (!saved || !place) return false;
  try {
    SourceMap map = SourceMap::parse(*place, std::move(*saved));
    map.script_url = url;
    for (SourceMap::Source& source : map.sources) {
      if (const auto path = path_beside(*place, source.url)) source.url = file_url(path->native());
      files_->allow_from_source_map(source.url, url);
    }
    const MutexLock lock(maps_->mutex);
    if (maps_->by_script.size() >= kMaxRuntimeMaps) maps_->by_script.clear();
    maps_->by_script.insert_or_assign(url, std::move(map));
    return true;
  } catch (const Error&) {
    // The generated script's text and lines are shown instead, and are still correct.
    return false;
  }
}

Profile RuntimeScripts::restore(Profile profile) {
  std::set<std::string_view> seen;
  std::vector<SourceMap> maps;
  for (const Function& function : profile.functions) {
    if (function.kind != FunctionKind::script || !seen.insert(function.url).second) continue;
    if (const std::string map_url = map_url_in_file(function.url, *files_); !map_url.empty())
      add_map(function.url, map_url);
    const MutexLock lock(maps_->mutex);
    if (const auto map = maps_->by_script.find(function.url); map != maps_->by_script.end())
      maps.push_back(map->second);
  }
  if (!maps.empty()) profile = with_sources_restored(profile, maps);
  add_missing_fingerprints(profile, *files_);
  return profile;
}

}  // namespace stackwire::remote
