#include "server/files/local_sources.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>
#include <span>

#include "profile/base/url.h"
#include "server/system/read_file.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kSourceChanged{
    "source_changed",
    "Times may be on the wrong lines of {}, which changed after the program was built."};
constexpr DiagnosticKind kSourceNotServed{
    "source_not_served",
    "DevTools cannot show {}, because the extension is not a known source file type."};

}  // namespace

namespace fs = std::filesystem;

bool lies_under(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

bool looks_like_source(const fs::path& file) {
  static const std::set<std::string_view> kEndings = {
      ".c",    ".cc",    ".cpp", ".cxx",  ".c++", ".C",   ".cp",    ".h",    ".hh",  ".hpp",
      ".hxx",  ".h++",   ".H",   ".inc",  ".inl", ".ipp", ".tcc",   ".tpp",  ".txx", ".icc",
      ".def",  ".cppm",  ".ixx", ".cu",   ".cuh", ".hip", ".cl",    ".ispc", ".m",   ".mm",
      ".S",    ".s",     ".asm", ".y",    ".yy",  ".l",   ".ll",    ".rl",   ".rs",  ".go",
      ".zig",  ".swift", ".d",   ".nim",  ".ml",  ".hs",  ".jl",    ".f",    ".F",   ".f90",
      ".F90",  ".f95",   ".f03", ".adb",  ".ads", ".pas", ".py",    ".pyx",  ".pxd", ".js",
      ".mjs",  ".cjs",   ".jsx", ".ts",   ".mts", ".cts", ".tsx",   ".java", ".kt",  ".scala",
      ".dart", ".rb",    ".ru",  ".rake", ".erb", ".php", ".phtml", ".lua",  ".cs"};
  // The headers of the C++ standard library have no extension.
  return kEndings.contains(file.extension().native()) || lies_under(file, "/usr/include");
}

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

Diagnostics source_diagnostics(const Profile& profile) {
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
  Diagnostics diagnostics;
  if (!changed.empty()) diagnostics.push_back(kSourceChanged(listed(changed)));
  if (!unserved.empty()) diagnostics.push_back(kSourceNotServed(listed(unserved)));
  return diagnostics;
}

}  // namespace stackwire
