#include "server/files/source_roots.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "server/files/local_sources.h"

namespace stackwire {

namespace fs = std::filesystem;

namespace {

constexpr std::size_t kMaxListedEntries = 500'000;
constexpr Duration kMaxListingAge = std::chrono::seconds(30);

void list_sources(const fs::path& root, std::multimap<std::string, std::string>& listing) {
  std::error_code error;
  fs::recursive_directory_iterator entry(root, fs::directory_options::skip_permission_denied,
                                         error);
  for (std::size_t count = 0; !error && entry != fs::end(entry) && count < kMaxListedEntries;
       entry.increment(error), ++count) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.')) entry.disable_recursion_pending();
    if (looks_like_source(name)) listing.emplace(name, entry->path());
  }
}

}  // namespace

SourceRoots::SourceRoots(const std::vector<std::string>& folders) {
  for (const std::string& folder : folders) {
    std::error_code error;
    roots_.push_back(fs::canonical(folder, error));
    if (!fs::is_directory(roots_.back(), error))
      throw Error(folder + ": the source root is not a folder");
  }
}

OpenedFile SourceRoots::open(const std::string& path) const {
  if (roots_.empty()) return {};
  // The resolved path counts, so that neither ".." nor a symbolic link can lead out of a root.
  OpenedFile opened = open_with_rights(FileRights::own(), "/", path);
  const auto holds_it = [&](const fs::path& root) { return lies_under(opened.real_path, root); };
  return opened && std::ranges::any_of(roots_, holds_it) ? std::move(opened) : OpenedFile();
}

OpenedFile SourceRoots::open_counterpart(const fs::path& path) const {
  if (roots_.empty() || !looks_like_source(path)) return {};
  const fs::path named = path.lexically_normal().relative_path();
  // Java's own com/sun/tools/javac/Main.java is not the user's Main.java, so only the leading
  // components that leave a build folder are removed from a relative path.
  for (auto part = named.begin(); part != named.end(); ++part) {
    const fs::path ending = std::accumulate(part, named.end(), fs::path(), std::divides());
    for (const fs::path& root : roots_) {
      if (OpenedFile opened = open(root / ending)) return opened;
    }
    if (path.is_relative() && *part != "..") break;
  }
  if (path.is_absolute()) return {};
  std::vector<std::string> matches = files_named(named.filename());
  std::erase_if(matches,
                [&](const std::string& file) { return !file.ends_with('/' + named.string()); });
  return matches.size() == 1 ? open(matches.front()) : OpenedFile();
}

std::vector<std::string> SourceRoots::files_named(const std::string& name) const {
  const MutexLock lock(mutex_);
  if (!listed_at_ || monotonic_now() - *listed_at_ > kMaxListingAge) {
    listing_.clear();
    for (const fs::path& root : roots_) list_sources(root, listing_);
    listed_at_ = monotonic_now();
  }
  std::vector<std::string> files;
  for (auto [entry, end] = listing_.equal_range(name); entry != end; ++entry) {
    // One root may lie inside another.
    if (std::ranges::count(files, entry->second) == 0) files.push_back(entry->second);
  }
  return files;
}

}  // namespace stackwire
