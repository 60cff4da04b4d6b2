#include "server/archive/archive.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "profile/base/error.h"

namespace stackwire {
namespace {

auto has_id(std::string_view id) {
  return [id](const auto& entry) { return entry.summary.id == id; };
}

}  // namespace

Archive::Archive(ArchiveOptions options, Log log)
    : options_(std::move(options)), log_(std::move(log)) {
  if (options_.save_dir.empty()) return;
  for (RecordingSummary& summary : folder_.emplace(options_.save_dir).list(log_)) {
    entries_.push_back({std::move(summary)});
  }
  while (entries_.size() > options_.max_recordings) entries_.pop_front();
}

RecordingSummary Archive::add(std::shared_ptr<const Profile> profile, std::string_view title,
                              std::string origin) {
  RecordingSummary summary = summarize(*profile, title, std::move(origin));
  try {
    if (folder_) summary.file = folder_->save(summary, profile);
  } catch (const Error& error) {
    summary.warnings.push_back(fmt::format("It is only in memory: {}.", error.what()));
    log_(LogLevel::error, error.what());
  }
  const std::size_t bytes = profile->bytes();
  const std::scoped_lock lock(mutex_);
  entries_.push_back({summary, std::move(profile), bytes});
  make_room_for(entries_.back());
  return summary;
}

Archive::Listing Archive::list() const {
  const std::scoped_lock lock(mutex_);
  Listing listing{.memory_bytes = memory_bytes()};
  for (const Entry& entry : entries_) {
    listing.recordings.push_back(entry.summary);
    if (!listing.next_to_go && entry.summary.file.empty()) listing.next_to_go = entry.summary.id;
  }
  std::ranges::reverse(listing.recordings);
  return listing;
}

std::optional<RecordingSummary> Archive::find(std::string_view id) const {
  const std::scoped_lock lock(mutex_);
  const auto entry = std::ranges::find_if(entries_, has_id(id));
  return entry == entries_.end() ? std::nullopt : std::optional(entry->summary);
}

std::shared_ptr<const Profile> Archive::in_memory(std::string_view id) const {
  const std::scoped_lock lock(mutex_);
  const auto entry = std::ranges::find_if(entries_, has_id(id));
  return entry == entries_.end() ? nullptr : entry->profile;
}

std::shared_ptr<const Profile> Archive::open(const RecordingSummary& summary) {
  if (auto profile = in_memory(summary.id)) return profile;
  if (summary.file.empty()) throw Error("The recording is no longer kept.");
  const std::scoped_lock one_at_a_time(loading_);
  if (auto profile = in_memory(summary.id)) return profile;

  auto profile = std::make_shared<const Profile>(folder_->load(summary));
  const std::scoped_lock lock(mutex_);
  if (const auto entry = std::ranges::find_if(entries_, has_id(summary.id));
      entry != entries_.end()) {
    entry->profile = profile;
    entry->bytes = profile->bytes();
    make_room_for(*entry);
  }
  return profile;
}

void Archive::remove(const RecordingSummary& summary) {
  if (!summary.file.empty()) folder_->remove(summary);
  const std::scoped_lock lock(mutex_);
  entries_.remove_if(has_id(summary.id));
}

std::size_t Archive::memory_bytes() const {
  std::size_t bytes = 0;
  for (const Entry& entry : entries_) bytes += entry.bytes;
  return bytes;
}

void Archive::make_room_for(const Entry& spared) {
  std::size_t used = memory_bytes();
  for (Entry& entry : entries_) {
    if (used <= options_.memory_bytes || &entry == &spared || entry.summary.file.empty()) continue;
    entry.profile.reset();
    used -= std::exchange(entry.bytes, 0);
  }
  // Looking at a saved recording must not cost one that has no file.
  const bool short_of_memory_for_good = spared.summary.file.empty();
  for (auto entry = entries_.begin(); &*entry != &spared;) {
    const bool saved = !entry->summary.file.empty();
    if (entries_.size() > options_.max_recordings ||
        (short_of_memory_for_good && used > options_.memory_bytes && !saved)) {
      if (!saved)
        log_(LogLevel::info, "To make room, a recording was dropped: " + entry->summary.title);
      used -= entry->bytes;
      entry = entries_.erase(entry);
    } else {
      ++entry;
    }
  }
}

}  // namespace stackwire
