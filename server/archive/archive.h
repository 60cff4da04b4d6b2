#pragma once

#include <future>
#include <list>
#include <thread>

#include "profile/base/mutex.h"
#include "protocol/recording/deferred_work.h"
#include "server/archive/save_folder.h"

namespace stackwire {

struct ArchiveOptions {
  /// If not empty, each recording is also written to this folder.
  std::string save_dir;
  /// The memory limit for all finished recordings. A single recording that exceeds it is kept in
  /// addition to the others, until the next one is added.
  std::size_t memory_bytes = std::size_t{512} << 20;
  std::size_t max_recordings = 1000;
  /// If set, this is called, from any thread, for each recording that is lost because it could not
  /// be saved.
  std::function<void()> on_never_saved;
};

/// The finished recordings of a server, in bounded memory. When that is full, saved recordings are
/// unloaded first, and read from their files when needed. If that is not enough, the oldest unsaved
/// ones are dropped. Thread-safe.
class Archive {
 public:
  struct Listing {
    /// Newest first.
    std::vector<RecordingSummary> recordings;
    std::size_t memory_bytes = 0;
    /// The id of the recording that would be lost first.
    std::optional<std::string> next_to_go;
  };

  /// Throws `Error` if the save folder cannot be used.
  Archive(ArchiveOptions options, Log log);
  /// Makes a last attempt to save the recordings that are only in memory.
  ~Archive();

  /// Adds a recording, and saves it before returning. If saving fails, the recording gets a warning
  /// with the reason, and saving is retried periodically. `has_exited` means that the program had
  /// exited by the end.
  RecordingSummary add(std::shared_ptr<const Profile> profile, std::string_view title,
                       std::string origin, bool has_exited = false);
  /// Like `add`, unless an earlier run has saved an identical recording, which then becomes the
  /// newest.
  RecordingSummary add_once(std::shared_ptr<const Profile> profile, std::string_view title,
                            std::string origin);
  [[nodiscard]] Listing list() const;
  [[nodiscard]] std::optional<RecordingSummary> find(std::string_view id) const;
  /// Throws `Error` if the recording is no longer kept, or its file cannot be read.
  std::shared_ptr<const Profile> open(const RecordingSummary& summary);
  /// The effort of opening and processing a recording. It is `quick` if there is no such recording.
  [[nodiscard]] Effort effort_to_read(std::string_view id) const;
  /// Removes a recording and deletes its file.
  void remove(const RecordingSummary& summary);

  [[nodiscard]] const ArchiveOptions& options() const { return options_; }

 private:
  struct KeptRecording {
    RecordingSummary summary;
    /// Null while the recording is only on disk, and `bytes` is then 0.
    std::shared_ptr<const Profile> profile;
    std::size_t bytes = 0;
    /// Valid while the file is being read. The page requests three views at once, and they share
    /// one read.
    std::shared_future<std::shared_ptr<const Profile>> loading;
  };
  /// The recordings that `make_room_for` evicted. They are logged and freed after the lock is
  /// released.
  struct Evicted {
    std::vector<std::shared_ptr<const Profile>> profiles;
    std::vector<std::string> lost_titles;
  };

  std::shared_ptr<const Profile> load(const RecordingSummary& summary) STACKWIRE_EXCLUDES(mutex_);
  void restore_summaries() const;
  /// Returns the name of the file. Throws `Error`.
  [[nodiscard]] std::string save(const RecordingSummary& summary,
                                 const std::shared_ptr<const Profile>& profile) const
      STACKWIRE_EXCLUDES(mutex_);
  /// Logs each failure at this level.
  void save_unsaved(LogLevel level) STACKWIRE_EXCLUDES(mutex_);
  void keep_retrying(const std::stop_token& stop);
  [[nodiscard]] bool is_oversized(const KeptRecording& entry) const;
  /// Recordings of one served file share a profile, which counts once.
  [[nodiscard]] std::size_t memory_bytes() const STACKWIRE_REQUIRES(mutex_);
  void make_room_for(const KeptRecording& spared, Evicted& evicted) STACKWIRE_REQUIRES(mutex_);
  void log_losses(const Evicted& evicted) const STACKWIRE_EXCLUDES(mutex_);

  ArchiveOptions options_;
  Log log_;
  std::optional<SaveFolder> folder_;
  /// Never held while a file is read or written.
  mutable Mutex mutex_;
  /// Oldest first.
  std::list<KeptRecording> entries_ STACKWIRE_GUARDED_BY(mutex_);
  std::jthread retrying_;
};

}  // namespace stackwire
