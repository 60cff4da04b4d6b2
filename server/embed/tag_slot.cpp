#include "server/embed/tag_slot.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "profile/base/mutex.h"

namespace stackwire::embed {
namespace {

constexpr std::size_t kTagLogBytes = kKeptTagChanges * sizeof(TagSlot::Change);
/// The slot of a thread that has exited is not reused for this long, so that its last samples can
/// still be matched to their tags.
constexpr std::int64_t kNanosecondsBeforeReuse = 1'000'000'000;
constexpr std::int64_t kSlotInUse = -1;

// A `TagScope` is not tied to any server, so the slots belong to the process and are never freed.
constinit std::array<TagSlot, kMaxTaggedThreads> tag_slots;
constinit TagSlot spare_tag_slot;
/// Keeps a new `TagHistory` from starting while the last one frees the logs.
constinit Mutex tag_histories_mutex;

/// Reads the clock of `monotonic_now` without calling into libstdc++, because every tag change uses
/// it.
std::int64_t nanoseconds_now() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

std::span<TagSlot> used_tag_slots() {
  const auto was_used = [](const TagSlot& slot) { return slot.vacant_since != 0; };
  return {tag_slots.begin(), std::ranges::partition_point(tag_slots, was_used)};
}

void vacate_tag_slot(void* slot) {
  exchange_tags(~TagWord{0}, 0);
  this_threads_slot = nullptr;
  static_cast<TagSlot*>(slot)->vacant_since = nanoseconds_now();
}

/// Runs in the child of a fork, which has only the forking thread, under a new id, and no server.
void keep_only_own_tag_slot() {
  tag_histories = 0;
  for (TagSlot& slot : used_tag_slots()) {
    slot.tid = &slot == this_threads_slot ? gettid() : 0;
    if (&slot == this_threads_slot) continue;
    slot.word = 0;
    slot.vacant_since = 1;
  }
}

[[gnu::cold, gnu::noinline]] TagSlot& claim_tag_slot() {
  static const pthread_key_t vacate_at_exit = [] {
    pthread_key_t key{};
    pthread_key_create(&key, vacate_tag_slot);
    pthread_atfork(nullptr, nullptr, keep_only_own_tag_slot);
    return key;
  }();
  const std::int64_t long_ago = nanoseconds_now() - kNanosecondsBeforeReuse;
  for (TagSlot& slot : tag_slots) {
    std::int64_t since = slot.vacant_since;
    if (since == kSlotInUse || since > std::max<std::int64_t>(long_ago, 0)) continue;
    if (!slot.vacant_since.compare_exchange_strong(since, kSlotInUse)) continue;
    slot.tid = gettid();
    pthread_setspecific(vacate_at_exit, &slot);
    return slot;
  }
  return spare_tag_slot;
}

[[gnu::cold, gnu::noinline]] void map_tag_log(TagSlot& slot) {
  void* pages = mmap(nullptr, kTagLogBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages != MAP_FAILED) slot.log = static_cast<TagSlot::Change*>(pages);
}

void log_tag_change(TagSlot& slot, TagWord before) {
  const std::uint64_t count = slot.changes.load(std::memory_order_relaxed);
  if (count == 0) map_tag_log(slot);
  if (TagSlot::Change* log = slot.log.load(std::memory_order_acquire)) {
    TagSlot::Change& entry = log[count % kKeptTagChanges];
    entry.time.store(nanoseconds_now(), std::memory_order_release);
    entry.before.store(before, std::memory_order_release);
  }
  slot.changes.store(count + 1, std::memory_order_release);
}

}  // namespace

TagSlot& own_tag_slot() noexcept {
  if (this_threads_slot == nullptr) [[unlikely]] {
    this_threads_slot = &claim_tag_slot();
  }
  return *this_threads_slot;
}

[[gnu::noinline]] TagWord exchange_and_log_tags(TagWord mask, TagWord bits) noexcept {
  TagSlot& slot = own_tag_slot();
  const TagWord before = slot.word.load(std::memory_order_relaxed);
  const TagWord after = (before & ~mask) | bits;
  if (after != before && tag_histories.load(std::memory_order_relaxed) > 0) {
    log_tag_change(slot, before);
  }
  slot.word.store(after, std::memory_order_release);
  return before & mask;
}

std::optional<TagWord> TagSlot::word_at(Timestamp time) const {
  // The thread logs a change before it makes it. So if the log has no change after `time`, the word
  // that is read here, before the log, is the one that held at `time`.
  const TagWord latest = word;
  const std::uint64_t end = changes;
  if (end == 0) return latest;
  const Change* ring = log;
  if (ring == nullptr) return std::nullopt;

  const std::uint64_t oldest = end - std::min(end, kKeptTagChanges);
  const auto is_earlier = [&](std::uint64_t number) {
    return ring[number % kKeptTagChanges].time <= time.time_since_epoch().count();
  };
  const std::uint64_t next =
      *std::ranges::partition_point(std::views::iota(oldest, end), is_earlier);
  const TagWord found = next == end ? latest : ring[next % kKeptTagChanges].before.load();
  // The thread keeps writing to the ring during the search. If it has wrapped around as far as the
  // entries that decided the answer, the answer cannot be trusted.
  if (changes - next + 1 >= kKeptTagChanges) return std::nullopt;
  return found;
}

TagHistory::TagHistory() {
  const MutexLock lock(tag_histories_mutex);
  ++tag_histories;
}

TagHistory::~TagHistory() {
  const MutexLock lock(tag_histories_mutex);
  if (--tag_histories > 0) return;
  // A thread may still be writing to its ring, so the pages are freed but not unmapped.
  for (const TagSlot& slot : slots()) {
    if (TagSlot::Change* log = slot.log) madvise(log, kTagLogBytes, MADV_DONTNEED);
  }
}

std::span<const TagSlot> TagHistory::slots() { return used_tag_slots(); }

}  // namespace stackwire::embed
