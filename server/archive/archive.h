#pragma once

#include <list>
#include <mutex>

#include "server/archive/options.h"
#include "server/archive/save_folder.h"

namespace stackwire {

/// The finished recordings of a server, in bounded memory. When that is full, those that are saved
/// leave it and are read again when needed; after them, the oldest are lost. Thread-safe.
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

  /// It is on disk when this returns, or else it has a warning that says why not.
  RecordingSummary add(std::shared_ptr<const Profile> profile, std::string_view title,
                       std::string origin);
  [[nodiscard]] Listing list() const;
  [[nodiscard]] std::optional<RecordingSummary> find(std::string_view id) const;
  /// Throws `Error` if it has gone, or its file cannot be read.
  std::shared_ptr<const Profile> open(const RecordingSummary& summary);
  /// Deletes its file too.
  void remove(const RecordingSummary& summary);

  [[nodiscard]] const ArchiveOptions& options() const { return options_; }

 private:
  struct Entry {
    RecordingSummary summary;
    /// Null, with no bytes, while it is only on disk.
    std::shared_ptr<const Profile> profile;
    std::size_t bytes = 0;
  };

  std::shared_ptr<const Profile> in_memory(std::string_view id) const;
  [[nodiscard]] std::size_t memory_bytes() const;
  void make_room_for(const Entry& spared);

  ArchiveOptions options_;
  Log log_;
  std::optional<SaveFolder> folder_;
  /// The page asks for two views at once, and the file should be read only once.
  std::mutex loading_;
  mutable std::mutex mutex_;
  /// Oldest first.
  std::list<Entry> entries_;
};

}  // namespace stackwire
