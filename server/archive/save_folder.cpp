#include "server/archive/save_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "profile/formats/formats.h"
#include "profile/formats/trace/trace.h"
#include "server/system/output_file.h"
#include "server/system/read_file.h"

namespace stackwire {
namespace {

namespace fs = std::filesystem;

/// A younger temporary file may belong to another stackwire that is writing it now.
constexpr auto kAgeOfALeftover = std::chrono::hours(1);

OutputGenerator summary_text(RecordingSummary summary) {
  co_yield nlohmann::json(summary).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void remove_leftovers(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(".stackwire-") && name.ends_with(".tmp") &&
        entry.last_write_time(ignored) < fs::file_time_type::clock::now() - kAgeOfALeftover) {
      fs::remove(entry, ignored);
    }
  }
}

}  // namespace

SaveFolder::SaveFolder(fs::path path) : path_(std::move(path)), summaries_(path_ / ".stackwire") {
  std::error_code error;
  fs::create_directories(summaries_, error);
  if (error) throw system_failure("cannot save recordings in " + path_.string(), error.value());
  if (access(path_.c_str(), W_OK) != 0) {
    throw system_failure("cannot save recordings in " + path_.string());
  }
  remove_leftovers(path_);
  remove_leftovers(summaries_);
}

fs::path SaveFolder::summary_path(const std::string& file) const { return summaries_ / file; }

std::vector<RecordingSummary> SaveFolder::list(const Log& log) const {
  std::vector<RecordingSummary> summaries;
  for (const fs::directory_entry& entry : fs::directory_iterator(summaries_)) {
    const std::string file = entry.path().filename();
    if (!fs::is_regular_file(path_ / file)) continue;
    try {
      auto summary = nlohmann::json::parse(read_file(entry.path()).data).get<RecordingSummary>();
      summary.file = file;  // What a summary says never leads out of the folder.
      summaries.push_back(std::move(summary));
    } catch (const std::exception& error) {
      log(LogLevel::warning,
          fmt::format("{} is not listed: {}: {}", file, entry.path().string(), error.what()));
    }
  }
  std::ranges::sort(summaries, {}, &RecordingSummary::created_ms);
  return summaries;
}

std::string SaveFolder::save(RecordingSummary summary,
                             std::shared_ptr<const Profile> profile) const {
  summary.file = fmt::format("{}-{:.8}.json", file_stem(summary), summary.id);
  OutputFile(summary_path(summary.file)).write(summary_text(summary));
  OutputFile(path_ / summary.file).write(write_devtools_trace(std::move(profile)));
  return summary.file;
}

Profile SaveFolder::load(const RecordingSummary& summary) const {
  const std::string path = path_ / summary.file;
  Profile profile = read_profile(path, read_file(path));
  profile.format = summary.format;
  return profile;
}

void SaveFolder::remove(const RecordingSummary& summary) const {
  for (const fs::path& path : {path_ / summary.file, summary_path(summary.file)}) {
    std::error_code error;
    fs::remove(path, error);
    if (error) throw system_failure("cannot delete " + path.string(), error.value());
  }
}

}  // namespace stackwire
