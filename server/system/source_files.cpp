#include "server/system/source_files.h"

#include <algorithm>
#include <utility>

#include "profile/base/error.h"
#include "profile/base/url.h"
#include "server/system/local_sources.h"
#include "server/system/read_file.h"

namespace stackwire {

namespace fs = std::filesystem;

namespace {

/// A server that runs for weeks beside a build sees ever new paths.
constexpr std::size_t kMaxDebugInfoUrls = 40'000;

}  // namespace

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
