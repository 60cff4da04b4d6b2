#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "profile/base/time.h"
#include "server/embed/tag_word.h"

namespace stackwire::embed {

/// This many threads can have tags at once.
inline constexpr std::size_t kMaxTaggedThreads = 16'384;
/// How many of a thread's last changes are kept. A scope makes two.
inline constexpr std::uint64_t kKeptTagChanges = 1 << 18;

/// The fiber and tags of one thread. Only that thread changes them, and any may read them.
///
/// The kernel takes a sample without asking the thread for its tags. So while a `TagHistory` lives,
/// the thread notes the time of each change, and samples are matched to the notes afterwards.
struct alignas(64) TagSlot {
  struct Change {
    std::atomic<std::int64_t> time;
    /// What held until then. So a scope from before the recording needs no note of its start.
    std::atomic<TagWord> before;
  };

  /// Nothing if the changes since `time` are too many to have been kept.
  [[nodiscard]] std::optional<TagWord> word_at(Timestamp time) const;

  std::atomic<TagWord> word = 0;
  /// It stays after the thread's exit, for the samples that are still on their way.
  std::atomic<int> tid = 0;
  /// 0 if it was never used, negative while it is, and else the time of its thread's exit.
  std::atomic<std::int64_t> vacant_since = 0;
  std::atomic<std::uint64_t> changes = 0;
  /// A ring, mapped at the first change that is noted. It stays null if that fails.
  std::atomic<Change*> notes = nullptr;
};

/// The calling thread's slot. Beyond `kMaxTaggedThreads`, one that is shared and has no `tid`.
TagSlot& own_tag_slot() noexcept;

/// Null until the thread needs one. In another model, its first use may allocate.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local TagSlot* this_threads_slot =
    nullptr;
/// How many `TagHistory`s there are.
inline constinit std::atomic<int> tag_histories = 0;

/// The unusual case of the next, which is apart so that the usual one saves no registers.
TagWord exchange_and_note_tags(TagWord mask, TagWord bits) noexcept;

/// Replaces the bits under `mask` in the calling thread's word, and returns those that were there.
inline TagWord exchange_tags(TagWord mask, TagWord bits) noexcept {
  TagSlot* slot = this_threads_slot;
  if (slot == nullptr || tag_histories.load(std::memory_order_relaxed) > 0) [[unlikely]] {
    return exchange_and_note_tags(mask, bits);
  }
  const TagWord before = slot->word.load(std::memory_order_relaxed);
  slot->word.store((before & ~mask) | bits, std::memory_order_release);
  return before & mask;
}

/// Has all threads note their changes, for as long as any of these lives.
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
