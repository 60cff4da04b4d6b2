#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "profile/base/time.h"
#include "server/embed/tag_word.h"

namespace stackwire::embed {

/// This many threads can have tags at once.
inline constexpr std::size_t kMaxTaggedThreads = 16'384;
/// How many recent tag changes are kept for each thread. Each scope makes two changes.
inline constexpr std::uint64_t kKeptTagChanges = 1 << 18;

/// The fiber and tags of one thread. Only that thread changes them, and any may read them.
///
/// The kernel takes a sample without asking the thread for its tags. So while a `TagHistory` lives,
/// the thread logs the time of each change, and samples are matched to that log afterwards.
struct alignas(64) TagSlot {
  struct Change {
    std::atomic<std::int64_t> time;
    /// The word before the change. Logging the old word, and not the new one, also gives the tags
    /// of a scope that began before the recording.
    std::atomic<TagWord> before;
  };

  /// The tags at `time`, or nothing if the log no longer reaches back that far.
  [[nodiscard]] std::optional<TagWord> word_at(Timestamp time) const;

  std::atomic<TagWord> word = 0;
  /// Kept after the thread exits, for its samples that have not been matched yet.
  std::atomic<int> tid = 0;
  /// 0 if the slot was never used, negative while a thread owns it, and otherwise the time when
  /// that thread exited.
  std::atomic<std::int64_t> vacant_since = 0;
  std::atomic<std::uint64_t> changes = 0;
  /// The log: a ring that is mapped at the first change to be logged. It stays null if mmap fails.
  std::atomic<Change*> log = nullptr;
};

/// The calling thread's slot. Threads beyond `kMaxTaggedThreads` share one that has no `tid`.
TagSlot& own_tag_slot() noexcept;

/// Null until the thread needs one. With the default TLS model of a shared library, each access is
/// a call to `__tls_get_addr`, which may allocate: https://www.akkadia.org/drepper/tls.pdf.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local TagSlot* this_threads_slot =
    nullptr;
/// How many `TagHistory`s there are.
inline constinit std::atomic<int> tag_histories = 0;

/// The slow path of `exchange_tags`: it claims a slot or logs the change. It is a function of its
/// own so that the fast path needs no stack frame.
TagWord exchange_and_log_tags(TagWord mask, TagWord bits) noexcept;

/// Replaces the bits under `mask` in the calling thread's word, and returns those that were there.
inline TagWord exchange_tags(TagWord mask, TagWord bits) noexcept {
  TagSlot* slot = this_threads_slot;
  if (slot == nullptr || tag_histories.load(std::memory_order_relaxed) > 0) [[unlikely]] {
    return exchange_and_log_tags(mask, bits);
  }
  const TagWord before = slot->word.load(std::memory_order_relaxed);
  slot->word.store((before & ~mask) | bits, std::memory_order_release);
  return before & mask;
}

/// While one of these exists, every thread logs the changes of its tags.
class TagHistory {
 public:
  TagHistory();
  TagHistory(const TagHistory&) = delete;
  TagHistory& operator=(const TagHistory&) = delete;
  ~TagHistory();

  /// The slots that were ever used.
  static std::span<const TagSlot> slots();
};

}  // namespace stackwire::embed
