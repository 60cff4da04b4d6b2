#include "server/app/source_text.h"

#include <fmt/core.h>

#include <future>
#include <set>

#include "profile/model/source_fingerprint.h"
#include "server/app/debuginfod.h"
#include "server/system/read_file.h"

namespace stackwire::app {
namespace {

/// DevTools opens no trace of more than 512 MiB, and the samples need room too.
constexpr std::size_t kMaxEmbeddedBytes = std::size_t{128} << 20;

EmbeddedSources sources_in_files(const std::vector<std::string>& paths, const Log& log) {
  EmbeddedSources sources;
  for (const std::string& path : paths) {
    // A pipe has been read to its end already.
    if (std::error_code error; path == "-" || !std::filesystem::is_regular_file(path, error))
      continue;
    try {
      sources.merge(parse_file(path, read_embedded_sources));
    } catch (const Error& error) {
      log(LogLevel::debug, fmt::format("no sources are taken from {}: {}", path, error.what()));
    }
  }
  return sources;
}

}  // namespace

FindSource source_finder(std::shared_ptr<const SourceFiles> files,
                         std::vector<std::string> profile_paths, const Frontend& frontend) {
  // Embedded sources need a second read of the files, which is put off until a source is requested.
  const std::shared_future<EmbeddedSources> embedded =
      std::async(std::launch::deferred, sources_in_files, std::move(profile_paths), frontend.log);
  return [files = std::move(files), embedded, frontend](const std::string& url,
                                                        const std::string& build_id) {
    const EmbeddedSources& carried = embedded.get();
    if (const auto found = carried.find(url); found != carried.end())
      return SourceText{found->second};
    SourceText source = files->find(url);
    if (source.text || build_id.empty()) return source;
    source.text = download_source(build_id, url, frontend);
    source.why_withheld += has_debuginfod_servers()
                               ? " It could not be downloaded from the servers in DEBUGINFOD_URLS."
                               : " For a distribution's package, set DEBUGINFOD_URLS.";
    return source;
  };
}

EmbeddedSources sources_to_embed(const Selection& selection, const FindSource& find,
                                 const Log& log) {
  // The sources of code that was filtered out must not be embedded.
  const Profile part = selection.is_whole() ? Profile() : selection.copy();
  const Profile& profile = selection.is_whole() ? selection.profile() : part;
  std::set<std::string> urls;
  for (const Function& function : profile.functions) urls.insert(function.url);
  urls.erase("");
  auto build_ids = build_ids_of_sources(profile);
  EmbeddedSources sources;
  std::size_t bytes = 0;
  std::string first_reason;
  for (const std::string& url : urls) {
    SourceText source = find(url, build_ids[url]);
    if (source.text && source_has_changed(profile, url, *source.text))
      source = {.why_withheld = url + " is left out, as it has changed since the recording."};
    if (source.text && bytes + source.text->size() > kMaxEmbeddedBytes) {
      source = {.why_withheld = fmt::format(
                    "{} is left out, because a trace can embed at most {} MiB of sources.", url,
                    kMaxEmbeddedBytes >> 20)};
    }
    if (source.text) {
      bytes += source.text->size();
      sources.emplace(url, std::move(*source.text));
      continue;
    }
    log(LogLevel::debug, source.why_withheld);
    // A relative path is usually one of the system's libraries, which matters less.
    if (first_reason.empty() && url.starts_with("file:")) first_reason = source.why_withheld;
  }
  log(sources.empty() ? LogLevel::warning : LogLevel::info,
      fmt::format("embedding {} of {} source files{}", sources.size(), urls.size(),
                  sources.size() < urls.size() ? "; --verbose lists the others" : ""));
  if (!first_reason.empty()) log(LogLevel::info, first_reason);
  return sources;
}

}  // namespace stackwire::app
