#include "server/archive/save_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <regex>

#include "profile/base/error.h"
#include "profile/base/scanning.h"
#include "profile/formats/formats.h"
#include "profile/formats/trace/trace.h"
#include "server/system/output_file.h"
#include "server/system/read_file.h"

namespace stackwire {
namespace {

namespace fs = std::filesystem;

/// A younger temporary file may belong to another stackwire that is writing it now.
constexpr auto kStaleTemporaryAge = std::chrono::hours(1);

/// Returns nothing if the summary is missing or damaged.
std::optional<RecordingSummary> read_summary(const fs::path& path) {
  try {
    return parse_summary(read_file(path).data);
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

/// Matches the file names that `save` generates. Other files in the folder are left alone.
const std::regex& own_name() {
  static const std::regex pattern(R"((.+)-\d{8}-\d{6}-[0-9a-f]{8}\.json)");
  return pattern;
}

/// Removes group and other permissions from a file that this user owns.
void make_private(const fs::path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) == 0 && status.st_uid == geteuid() &&
      (status.st_mode & 077) != 0)
    fchmodat(AT_FDCWD, path.c_str(), status.st_mode & S_IRWXU, AT_SYMLINK_NOFOLLOW);
}

/// A folder that holds other files too, such as a home directory or /tmp, keeps its own mode.
void make_recordings_private(const fs::path& folder) {
  std::error_code error;
  bool has_other_uses =
      (fs::status(folder, error).permissions() & fs::perms::sticky_bit) != fs::perms::none;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(".stackwire") || std::regex_match(name, own_name())) {
      make_private(entry);
    } else {
      has_other_uses = true;
    }
  }
  if (!has_other_uses) make_private(fs::canonical(folder, error));
}

void remove_leftovers(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(".stackwire-") && name.ends_with(".tmp") &&
        entry.last_write_time(ignored) < fs::file_time_type::clock::now() - kStaleTemporaryAge) {
      fs::remove(entry, ignored);
    }
  }
}

}  // namespace

SaveFolder::SaveFolder(fs::path path) : path_(std::move(path)), summaries_(path_ / ".stackwire") {
  std::ignore = make_if_missing();
  if (access(path_.c_str(), W_OK) != 0) {
    throw system_failure("cannot save recordings in " + path_.string());
  }
  remove_leftovers(path_);
  remove_leftovers(summaries_);
  make_recordings_private(path_);
  make_recordings_private(summaries_);
}

bool SaveFolder::make_if_missing() const {
  std::error_code error;
  const bool made = fs::create_directories(summaries_, error);
  if (error) throw system_failure("cannot save recordings in " + path_.string(), error.value());
  if (made) make_recordings_private(path_);
  return made;
}

fs::path SaveFolder::summary_path(const std::string& file) const { return summaries_ / file; }

RecordingSummary SaveFolder::summary_from_trace(const std::string& file,
                                                std::string_view title) const {
  const fs::path path = path_ / file;
  RecordingSummary summary = summarize(read_profile(path, read_file(path)), title, "recovered");
  summary.file = file;
  const auto written = std::chrono::file_clock::to_sys(fs::last_write_time(path));
  summary.created_ms =
      std::chrono::floor<std::chrono::milliseconds>(written.time_since_epoch()).count();
  save_summary(summary);
  return summary;
}

std::vector<RecordingSummary> SaveFolder::list(const Log& log) const {
  std::vector<RecordingSummary> summaries;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    const std::string file = entry.path().filename();
    std::smatch name;
    std::error_code unknown;
    if (!entry.is_regular_file(unknown) || !std::regex_match(file, name, own_name())) continue;
    try {
      std::optional<RecordingSummary> summary = read_summary(summary_path(file));
      if (!summary) {
        log(LogLevel::info, fmt::format("reading {} to list it again", entry.path().string()));
        summary = summary_from_trace(file, name.str(1));
      }
      summary->file = file;  // The name in a summary is not trusted: it could lead to any file.
      summaries.push_back(std::move(*summary));
    } catch (const std::exception& error) {
      log(LogLevel::warning, fmt::format("{} is not listed: {}", file, error.what()));
    }
  }
  std::ranges::sort(summaries, {}, &RecordingSummary::created_ms);
  return summaries;
}

std::string SaveFolder::save(RecordingSummary summary,
                             const std::shared_ptr<const Profile>& profile) const {
  summary.file = fmt::format("{}-{:.8}.json", file_stem(summary), summary.id);
  save_summary(summary);
  try {
    OutputFile(path_ / summary.file, kPrivateFileMode).write(write_devtools_trace(*profile));
  } catch (const Error&) {
    unlink(summary_path(summary.file).c_str());
    throw;
  }
  return summary.file;
}

void SaveFolder::save_summary(const RecordingSummary& summary) const {
  OutputFile(summary_path(summary.file), kPrivateFileMode).write(stored_summary(summary));
}

Profile SaveFolder::load(const RecordingSummary& summary) const {
  const std::string path = path_ / summary.file;
  try {
    Profile profile = read_profile(path, read_file(path));
    profile.format = summary.format;
    return profile;
  } catch (const Error& error) {
    throw Error(fmt::format("The recording's saved file cannot be read: {}", error.what()));
  }
}

bool SaveFolder::holds(const RecordingSummary& summary, const Profile& profile) const {
  try {
    const Bytes saved = read_file(path_ / summary.file);
    std::string_view rest = saved.data;
    OutputGenerator trace = write_devtools_trace(profile);
    while (const std::optional<std::string> piece = trace.next()) {
      if (!take_prefix(rest, *piece)) return false;
    }
    return rest.empty();
  } catch (const Error&) {
    return false;
  }
}

void SaveFolder::remove(const RecordingSummary& summary) const {
  for (const fs::path& path : {path_ / summary.file, summary_path(summary.file)}) {
    std::error_code error;
    fs::remove(path, error);
    if (error) throw system_failure("cannot delete " + path.string(), error.value());
  }
}

}  // namespace stackwire
