#pragma once

#include <deque>
#include <memory>

#include "profile/model/profile.h"

namespace stackwire {

/// The longest past that can be kept.
inline constexpr Duration kMaxKeep = std::chrono::hours(1);
/// The past of one source is shortened to fit in about this much memory.
inline constexpr std::size_t kMaxKeptBytes = std::size_t{512} << 20;

/// What a source handed over at once: a draft, with tables of its own.
using SharedProfile = std::shared_ptr<const Profile>;

/// The recent batches of a source. Each has its own frames and stacks, which so leave with it.
class History {
 public:
  explicit History(Duration length, std::size_t max_bytes = kMaxKeptBytes)
      : length_(length), max_bytes_(max_bytes) {}

  void add(SharedProfile batch, Timestamp now);
  /// The batches that may reach into the kept time, and one with a loss if any such did not fit.
  [[nodiscard]] std::vector<SharedProfile> batches(Timestamp now) const;
  [[nodiscard]] Duration length() const { return length_; }

 private:
  struct Entry {
    SharedProfile batch;
    /// Nothing in the batch is later.
    Timestamp received;
    std::size_t bytes;
  };

  Duration length_;
  std::size_t max_bytes_;
  std::deque<Entry> entries_;
  std::size_t bytes_ = 0;
  /// When the last batch that left for lack of room had come.
  Timestamp crowded_out_{-kMaxTime};
};

}  // namespace stackwire
