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
constexpr std::size_t kMaxProgramsOfAUrl = 4;

std::optional<Bytes> read_opened(const OpenedFile& opened, std::size_t max_bytes) {
  return opened ? read_regular_file(opened.descriptor_path(), max_bytes) : std::nullopt;
}

}  // namespace

SourceFiles::SourceFiles(const std::vector<std::string>& roots) {
  for (const std::string& root : roots) {
    std::error_code error;
    roots_.push_back(fs::canonical(root, error));
    if (!fs::is_directory(roots_.back(), error))
      throw Error(root + ": the source root is no folder");
  }
}

void SourceFiles::allow_from_debug_info(const std::string& url, const Program& program) {
  const std::scoped_lock lock(mutex_);
  if (from_debug_info_.size() >= kMaxDebugInfoUrls / 2 && !from_debug_info_.contains(url))
    from_older_debug_info_ = std::exchange(from_debug_info_, {});
  from_debug_info_.insert(from_older_debug_info_.extract(url));
  Programs& programs = from_debug_info_[url];
  std::erase_if(programs, [&](const Program& other) {
    return other.rights == program.rights && other.has_own_root == program.has_own_root &&
           (!other.has_own_root || other.pid == program.pid);
  });
  if (programs.size() == kMaxProgramsOfAUrl) programs.pop_back();
  programs.insert(programs.begin(), program);
}

void SourceFiles::allow_from_source_map(const std::string& url, const std::string& script_url) {
  for (const Program& program : programs_running(script_url)) allow_from_debug_info(url, program);
}

SourceFiles::Programs SourceFiles::programs_naming(const std::string& url) const {
  const std::scoped_lock lock(mutex_);
  for (const auto* urls : {&from_debug_info_, &from_older_debug_info_}) {
    if (const auto found = urls->find(url); found != urls->end()) return found->second;
  }
  return {};
}

SourceFiles::Programs SourceFiles::programs_running(const std::string& script_url) const {
  const Programs programs = programs_naming(script_url);
  return programs.empty() ? Programs{Program::unknown()} : programs;
}

OpenedFile SourceFiles::open_under_a_root(const std::string& path) const {
  if (roots_.empty()) return {};
  // The resolved path counts, so that neither ".." nor a symbolic link can lead out of a root.
  OpenedFile opened = open_with_rights(FileRights::own(), "/", path);
  const auto holds_it = [&](const fs::path& root) { return lies_under(opened.real_path, root); };
  return opened && std::ranges::any_of(roots_, holds_it) ? std::move(opened) : OpenedFile();
}

std::optional<Bytes> SourceFiles::read_for_script(const std::string& script_url,
                                                  const std::string& path,
                                                  std::size_t max_bytes) const {
  for (const Program& program : programs_running(script_url)) {
    if (const OpenedFile opened = program.open(path)) return read_opened(opened, max_bytes);
  }
  return read_opened(open_under_a_root(path), max_bytes);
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

std::optional<std::string> SourceFiles::text(const std::string& url) const {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto given = given_texts_.find(url); given != given_texts_.end())
      return given->second;
  }
  const std::optional<std::string> path = path_of_file_url(url);
  if (!path) return std::nullopt;
  OpenedFile opened = open_under_a_root(*path);
  for (const Program& program : programs_naming(url)) {
    if (opened) break;
    OpenedFile named = program.open(*path);
    if (looks_like_source(named.real_path)) opened = std::move(named);
  }
  const std::optional<Bytes> content = read_opened(opened, kMaxSourceBytes);
  if (!content) return std::nullopt;
  return std::string(content->data);
}

}  // namespace stackwire
