#include "server/system/source_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <utility>

#include "profile/base/error.h"
#include "profile/base/url.h"
#include "server/system/read_file.h"

namespace stackwire {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxSourceBytes = std::size_t{8} << 20;
/// A server that runs for weeks beside a build sees ever new paths.
constexpr std::size_t kMaxDebugInfoUrls = 40'000;

bool lies_under(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// A `#line` directive can put any path into debug information, even that of a private key.
bool looks_like_source(const fs::path& file) {
  static const std::set<std::string_view> kEndings = {
      ".c",    ".cc",    ".cpp", ".cxx", ".c++", ".C",   ".cp",  ".h",    ".hh",  ".hpp",
      ".hxx",  ".h++",   ".H",   ".inc", ".inl", ".ipp", ".tcc", ".tpp",  ".txx", ".icc",
      ".def",  ".cppm",  ".ixx", ".cu",  ".cuh", ".hip", ".cl",  ".ispc", ".m",   ".mm",
      ".S",    ".s",     ".asm", ".y",   ".yy",  ".l",   ".ll",  ".rl",   ".rs",  ".go",
      ".zig",  ".swift", ".d",   ".nim", ".ml",  ".hs",  ".jl",  ".f",    ".F",   ".f90",
      ".F90",  ".f95",   ".f03", ".adb", ".ads", ".pas", ".py",  ".pyx",  ".pxd", ".js",
      ".mjs",  ".cjs",   ".jsx", ".ts",  ".mts", ".cts", ".tsx", ".java", ".kt",  ".scala",
      ".dart", ".rb",    ".php", ".lua", ".cs"};
  // The headers of the C++ standard library have no extension.
  return kEndings.contains(file.extension().native()) || lies_under(file, "/usr/include");
}

}  // namespace

std::optional<std::string> find_source(const std::string& url,
                                       const std::vector<std::string>& roots) {
  const fs::path named = path_of_file_url(url).value_or(url);
  std::vector<fs::path> places = {named};
  for (auto part = named.begin(); part != named.end(); ++part) {
    const fs::path ending = std::accumulate(part, named.end(), fs::path(), std::divides());
    for (const std::string& root : roots) places.push_back(root / ending.relative_path());
  }
  for (const fs::path& place : places) {
    std::error_code error;
    const fs::path real = fs::canonical(place, error);
    if (error || !looks_like_source(real)) continue;
    if (const std::optional<Bytes> content = read_regular_file(real, kMaxSourceBytes))
      return std::string(content->data);
  }
  return std::nullopt;
}

std::vector<std::string> source_warnings(const Profile& profile) {
  static constexpr std::size_t kMostNamed = 3;
  std::vector<bool> is_seen(profile.functions.size());
  std::set<std::string_view> urls;
  std::vector<std::string> changed;
  std::vector<std::string> unserved;
  for (const Location& location : profile.locations) {
    if (location.mapping == MappingId{} || is_seen[index_of(location.function)]) continue;
    is_seen[index_of(location.function)] = true;
    const std::string& url = profile[location.function].url;
    const fs::path file = urls.insert(url).second ? path_of_file_url(url).value_or("") : "";
    // The dates of a package's headers say nothing about its libraries.
    if (file.empty() || lies_under(file, "/usr")) continue;
    std::error_code error;
    const auto built = fs::last_write_time(profile[location.mapping].path, error);
    const auto edited = error ? built : fs::last_write_time(file, error);
    if (error) continue;
    if (edited > built) changed.push_back(file.filename());
    if (!looks_like_source(file)) unserved.push_back(file.filename());
  }
  const auto listed = [](const std::vector<std::string>& names) {
    const std::size_t count = std::min(names.size(), kMostNamed);
    return fmt::format("{}{}", fmt::join(std::span(names).first(count), ", "),
                       count < names.size() ? " and others" : "");
  };
  std::vector<std::string> sentences;
  if (!changed.empty())
    sentences.push_back(fmt::format(
        "Times may be on the wrong lines of {}, which changed after the program was built.",
        listed(changed)));
  if (!unserved.empty())
    sentences.push_back(
        fmt::format("DevTools gets {} only under a --source-root, since that ending is not known "
                    "as source code.",
                    listed(unserved)));
  return sentences;
}

SourceFiles::SourceFiles(const std::vector<std::string>& roots) {
  for (const std::string& root : roots) {
    std::error_code error;
    roots_.push_back(fs::canonical(root, error));
    if (!fs::is_directory(roots_.back(), error))
      throw Error(root + ": the source root is no folder");
  }
}

void SourceFiles::allow_from_debug_info(const std::string& url) {
  const std::scoped_lock lock(mutex_);
  if (from_debug_info_.size() >= kMaxDebugInfoUrls / 2 && !from_debug_info_.contains(url))
    from_older_debug_info_ = std::exchange(from_debug_info_, {});
  from_debug_info_.insert(url);
}

void SourceFiles::add_text(const std::string& url, std::string text) {
  constexpr std::size_t kMaxGivenBytes = std::size_t{256} << 20;
  const std::scoped_lock lock(mutex_);
  given_bytes_ += text.size();
  if (given_bytes_ > kMaxGivenBytes) {
    given_texts_.clear();
    given_bytes_ = text.size();
  }
  given_texts_[url] = std::move(text);
}

bool SourceFiles::may_serve(const std::string& url, const fs::path& real) const {
  if (std::ranges::any_of(roots_, [&](const fs::path& root) { return lies_under(real, root); })) {
    return true;
  }
  const std::scoped_lock lock(mutex_);
  return (from_debug_info_.contains(url) || from_older_debug_info_.contains(url)) &&
         looks_like_source(real);
}

std::optional<std::string> SourceFiles::text(const std::string& url) const {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto given = given_texts_.find(url); given != given_texts_.end())
      return given->second;
  }
  const std::optional<std::string> path = path_of_file_url(url);
  if (!path) return std::nullopt;
  std::error_code error;
  // Resolved first, so that neither ".." nor a symbolic link can lead out of a root.
  const fs::path real = fs::canonical(*path, error);
  if (error || !may_serve(url, real)) return std::nullopt;
  const std::optional<Bytes> content = read_regular_file(real, kMaxSourceBytes);
  if (!content) return std::nullopt;
  return std::string(content->data);
}

}  // namespace stackwire
