#include "server/archive/archive.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <set>
#include <utility>

#include "profile/base/check.h"
#include "profile/base/error.h"
#include "profile/base/mutex.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kOnlyInMemory{"only_in_memory", "This recording is only in memory: {}."};
constexpr DiagnosticKind kOversized{
    "recording_oversized",
    "This recording is larger than the memory limit for all recordings, so it is kept only until "
    "the next one. Download it now."};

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
  retrying_ = std::jthread([this](const std::stop_token& stop) { keep_retrying(stop); });
}

Archive::~Archive() {
  if (!folder_) return;
  retrying_ = {};
  save_unsaved(LogLevel::error);
  Evicted lost;
  for (const KeptRecording& entry : entries_) {
    if (entry.summary.file.empty()) lost.lost_titles.push_back(entry.summary.title);
  }
  log_losses(lost);
}

std::string Archive::save(const RecordingSummary& summary,
                          const std::shared_ptr<const Profile>& profile) const {
  if (folder_->make_if_missing()) restore_summaries();
  return folder_->save(summary, profile);
}

void Archive::save_unsaved(LogLevel level) {
  for (RecordingSummary summary : list().recordings) {
    if (!summary.file.empty()) continue;
    std::erase_if(summary.diagnostics, [](const Diagnostic& diagnostic) {
      return diagnostic.code == kOnlyInMemory.code || diagnostic.code == kOversized.code;
    });
    try {
      summary.file = save(summary, open(summary));
      log_(LogLevel::info, "a recording that was only in memory is now saved as " + summary.file);
      MutexLock lock(mutex_);
      if (const auto entry = std::ranges::find_if(entries_, has_id(summary.id));
          entry != entries_.end()) {
        entry->summary = std::move(summary);
      } else {
        lock.unlock();
        folder_->remove(summary);  // The recording was deleted while it was being written.
      }
    } catch (const std::exception& error) {
      log_(level, error.what());
    }
  }
}

void Archive::keep_retrying(const std::stop_token& stop) {
  constexpr Duration kShortestPause = std::chrono::seconds(2);
  Mutex unshared;
  MutexLock lock(unshared);
  std::condition_variable_any stopping;
  for (Duration pause = kShortestPause;
       !stopping.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); });) {
    const Timestamp start = monotonic_now();
    save_unsaved(LogLevel::debug);
    // Each attempt briefly fills the remaining disk space, so slow attempts are repeated less
    // often.
    pause = std::max(kShortestPause, 50 * (monotonic_now() - start));
  }
}

RecordingSummary Archive::add(std::shared_ptr<const Profile> profile, std::string_view title,
                              std::string origin, bool has_exited) {
  RecordingSummary summary = summarize(*profile, title, std::move(origin), has_exited);
  try {
    if (folder_) summary.file = save(summary, profile);
  } catch (const Error& error) {
    summary.diagnostics.push_back(kOnlyInMemory(error.what()));
    log_(LogLevel::error, error.what());
  }
  const std::size_t bytes = profile->bytes();
  if (bytes > options_.memory_bytes && summary.file.empty()) {
    summary.diagnostics.push_back(kOversized());
  }
  Evicted evicted;
  {
    const MutexLock lock(mutex_);
    entries_.push_back({summary, std::move(profile), bytes});
    make_room_for(entries_.back(), evicted);
  }
  log_losses(evicted);
  return summary;
}

RecordingSummary Archive::add_once(std::shared_ptr<const Profile> profile, std::string_view title,
                                   std::string origin) {
  const RecordingSummary wanted = summarize(*profile, title, origin);
  const auto outline = [](const RecordingSummary& summary) {
    return std::tie(summary.title, summary.origin, summary.length_us, summary.samples);
  };
  for (const RecordingSummary& saved : list().recordings) {
    if (saved.file.empty() || outline(saved) != outline(wanted) || !folder_->holds(saved, *profile))
      continue;
    Evicted evicted;
    MutexLock lock(mutex_);
    const auto entry = std::ranges::find_if(entries_, has_id(saved.id));
    if (entry == entries_.end()) continue;
    entries_.splice(entries_.end(), entries_, entry);
    *entry = {saved, profile, profile->bytes()};
    make_room_for(*entry, evicted);
    lock.unlock();
    log_losses(evicted);
    return saved;
  }
  return add(std::move(profile), title, std::move(origin));
}

void Archive::restore_summaries() const {
  for (const RecordingSummary& summary : list().recordings) {
    if (!summary.file.empty()) folder_->save_summary(summary);
  }
}

Archive::Listing Archive::list() const {
  const MutexLock lock(mutex_);
  Listing listing{.memory_bytes = memory_bytes()};
  for (const KeptRecording& entry : entries_) {
    listing.recordings.push_back(entry.summary);
    if (entry.summary.file.empty() && (!listing.next_to_go || is_oversized(entry))) {
      listing.next_to_go = entry.summary.id;
    }
  }
  std::ranges::reverse(listing.recordings);
  return listing;
}

std::optional<RecordingSummary> Archive::find(std::string_view id) const {
  const MutexLock lock(mutex_);
  const auto entry = std::ranges::find_if(entries_, has_id(id));
  return entry == entries_.end() ? std::nullopt : std::optional(entry->summary);
}

Effort Archive::effort_to_read(std::string_view id) const {
  const MutexLock lock(mutex_);
  const auto entry = std::ranges::find_if(entries_, has_id(id));
  if (entry == entries_.end()) return Effort::quick;
  return entry->profile ? effort_for(entry->bytes) : Effort::heavy;
}

std::shared_ptr<const Profile> Archive::open(const RecordingSummary& summary) {
  MutexLock lock(mutex_);
  const auto entry = std::ranges::find_if(entries_, has_id(summary.id));
  if (entry == entries_.end()) throw Error("The recording is no longer kept.");
  if (entry->profile) return entry->profile;
  // Only a saved recording is ever unloaded.
  STACKWIRE_ASSERT(folder_ && !entry->summary.file.empty());
  if (!entry->loading.valid()) {
    entry->loading = std::async(std::launch::deferred, [this, summary] { return load(summary); });
  }
  const auto loading = entry->loading;
  lock.unlock();
  return loading.get();
}

std::shared_ptr<const Profile> Archive::load(const RecordingSummary& summary) {
  std::shared_ptr<const Profile> profile;
  std::exception_ptr failure;
  try {
    profile = std::make_shared<const Profile>(folder_->load(summary));
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  const std::size_t bytes = profile ? profile->bytes() : 0;
  Evicted evicted;
  {
    const MutexLock lock(mutex_);
    if (const auto entry = std::ranges::find_if(entries_, has_id(summary.id));
        entry != entries_.end()) {
      *entry = {entry->summary, profile, bytes};  // After a failure, the next `open` tries again.
      make_room_for(*entry, evicted);
    }
  }
  log_losses(evicted);
  if (failure) std::rethrow_exception(failure);
  return profile;
}

void Archive::remove(const RecordingSummary& summary) {
  if (!summary.file.empty()) folder_->remove(summary);
  std::list<KeptRecording> removed;
  const MutexLock lock(mutex_);
  const auto entry = std::ranges::find_if(entries_, has_id(summary.id));
  if (entry != entries_.end()) removed.splice(removed.end(), entries_, entry);
}

bool Archive::is_oversized(const KeptRecording& entry) const {
  return entry.bytes > options_.memory_bytes;
}

std::size_t Archive::memory_bytes() const {
  std::set<const Profile*> counted;
  std::size_t bytes = 0;
  for (const KeptRecording& entry : entries_) {
    if (counted.insert(entry.profile.get()).second) bytes += entry.bytes;
  }
  return bytes;
}

void Archive::make_room_for(const KeptRecording& spared, Evicted& evicted) {
  std::map<const Profile*, std::size_t> holders;
  for (const KeptRecording& entry : entries_) ++holders[entry.profile.get()];
  std::size_t used = memory_bytes();
  const auto unload = [&](KeptRecording& entry) {
    STACKWIRE_ASSERT(&entry != &spared && entry.bytes <= used);
    if (--holders[entry.profile.get()] == 0) used -= entry.bytes;
    entry.bytes = 0;
    evicted.profiles.push_back(std::exchange(entry.profile, nullptr));
  };
  const auto drop_while = [&](const auto& needed) STACKWIRE_REQUIRES(mutex_) {
    for (auto entry = entries_.begin(); &*entry != &spared;) {
      if (!needed(*entry)) {
        ++entry;
        continue;
      }
      if (entry->summary.file.empty()) evicted.lost_titles.push_back(entry->summary.title);
      unload(*entry);
      entry = entries_.erase(entry);
    }
  };

  for (KeptRecording& entry : entries_) {
    const bool can_be_read_again = entry.profile && !entry.summary.file.empty();
    if (used > options_.memory_bytes && &entry != &spared && can_be_read_again) unload(entry);
  }
  // A saved recording can be unloaded later, so no unsaved recording is dropped to make room for
  // it.
  if (spared.summary.file.empty()) {
    // Dropping all others would not make an oversized recording fit, so it gets room of its own.
    const std::size_t room = options_.memory_bytes + (is_oversized(spared) ? spared.bytes : 0);
    const auto frees_memory = [&](const KeptRecording& entry) {
      return entry.summary.file.empty() && entry.profile != spared.profile;
    };
    drop_while(
        [&](const KeptRecording& entry) { return frees_memory(entry) && is_oversized(entry); });
    drop_while([&](const KeptRecording& entry) { return frees_memory(entry) && used > room; });
  }
  drop_while([&](const KeptRecording&)
                 STACKWIRE_REQUIRES(mutex_) { return entries_.size() > options_.max_recordings; });
  STACKWIRE_ASSERT(used == memory_bytes());
}

void Archive::log_losses(const Evicted& evicted) const {
  for (const std::string& title : evicted.lost_titles) {
    if (!folder_) {
      log_(LogLevel::info, "To make room, a recording was dropped: " + title);
      continue;
    }
    log_(LogLevel::error, "a recording could not be saved, and is lost: " + title);
    if (options_.on_never_saved) options_.on_never_saved();
  }
}

}  // namespace stackwire
