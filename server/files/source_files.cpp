#include "server/files/source_files.h"

#include <fmt/core.h>

#include <utility>

#include "profile/base/url.h"
#include "server/files/local_sources.h"
#include "server/system/read_file.h"
#include "server/system/users.h"

namespace stackwire {

namespace fs = std::filesystem;

namespace {

/// A limit is needed, because a long-running server on a build machine keeps seeing new paths.
constexpr std::size_t kMaxDebugInfoUrls = 40'000;
constexpr std::size_t kMaxProgramsOfAUrl = 4;

std::optional<Bytes> read_opened(const OpenedFile& opened, std::size_t max_bytes) {
  return opened ? read_regular_file(opened.descriptor_path(), max_bytes) : std::nullopt;
}

std::string why_not_opened(const OpenedFile& opened, const Program& program) {
  if (opened) return "its extension is not a known source file type";
  if (opened.error == ENOENT) return "there is no such file on this machine";
  if (opened.error == EINVAL) return "it is not a regular file";
  if (opened.error != EACCES) return std::generic_category().message(opened.error);
  const std::optional<uid_t> user = program.rights_here().user;
  if (user) return fmt::format("the program runs as {}, who may not read it", user_text(*user));
  return program.rights_here() == FileRights::own()
             ? "stackwire may not read it"
             : "it is not world-readable, and stackwire cannot tell whether the program could read "
               "it";
}

}  // namespace

void SourceFiles::allow_from_debug_info(const std::string& url, const Program& program) {
  const MutexLock lock(mutex_);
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
  const MutexLock lock(mutex_);
  for (const auto* urls : {&from_debug_info_, &from_older_debug_info_}) {
    if (const auto found = urls->find(url); found != urls->end()) return found->second;
  }
  return {};
}

SourceFiles::Programs SourceFiles::programs_running(const std::string& script_url) const {
  const Programs programs = programs_naming(script_url);
  return programs.empty() ? Programs{Program::unknown()} : programs;
}

std::optional<Bytes> SourceFiles::read_for_script(const std::string& script_url,
                                                  const std::string& path,
                                                  std::size_t max_bytes) const {
  for (const Program& program : programs_running(script_url)) {
    if (const OpenedFile opened = program.open(path)) return read_opened(opened, max_bytes);
  }
  return read_opened(roots_.open(path), max_bytes);
}

void SourceFiles::add_text(const std::string& url, std::string text) {
  constexpr std::size_t kMaxGivenBytes = std::size_t{256} << 20;
  const MutexLock lock(mutex_);
  given_bytes_ += text.size();
  if (given_bytes_ > kMaxGivenBytes) {
    given_texts_.clear();
    given_bytes_ = text.size();
  }
  given_texts_[url] = std::move(text);
}

OpenedFile SourceFiles::open_source(const std::string& url, std::string& reason) const {
  const std::optional<std::string> path = path_of_file_url(url);
  if (!path) {
    reason = "the profile does not say where it is on this machine";
    return url.find(':') == std::string::npos ? roots_.open_counterpart(url) : OpenedFile();
  }
  if (OpenedFile opened = roots_.open(*path)) return opened;
  reason =
      "it does not belong to a program that is sampled here, and paths in a profile are not "
      "trusted";
  for (const Program& program : programs_naming(url)) {
    OpenedFile opened = program.open(*path);
    if (opened && looks_like_source(opened.real_path)) return opened;
    reason = why_not_opened(opened, program);
  }
  // A file that is here but withheld must not be replaced by another of the same name.
  std::error_code error;
  return fs::exists(*path, error) ? OpenedFile() : roots_.open_counterpart(*path);
}

SourceText SourceFiles::find(const std::string& url, Advice advice) const {
  {
    const MutexLock lock(mutex_);
    if (const auto given = given_texts_.find(url); given != given_texts_.end())
      return {given->second};
  }
  std::string reason;
  const OpenedFile opened = open_source(url, reason);
  if (const std::optional<Bytes> content = read_opened(opened, kMaxSourceBytes))
    return {std::string(content->data)};
  if (opened) reason = fmt::format("it is larger than {} MiB", kMaxSourceBytes >> 20);
  std::string why = fmt::format("The source of {} is not served: {}.",
                                path_of_file_url(url).value_or(url), reason);
  if (!opened && advice == Advice::source_root)
    why += " Name a folder that holds it, or a copy of it, with --source-root DIR.";
  return {.why_withheld = std::move(why)};
}

}  // namespace stackwire
