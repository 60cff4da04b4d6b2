#include "server/capture/heap/heap_ring.h"

#include <fmt/core.h>
#include <sys/shm.h>

#include <random>

#include "profile/base/scanning.h"
#include "server/capture/tasks/tracee.h"
#include "server/system/descriptor.h"

namespace stackwire::native {
namespace {

constexpr DiagnosticKind kAllocationsDropped{
    "allocations_dropped",
    "Some sampled allocations were dropped because stackwire fell behind, so the memory figures "
    "are too low."};
constexpr DiagnosticKind kReleasesDropped{
    "releases_dropped",
    "Some frees were dropped because stackwire fell behind, so memory that was freed may be shown "
    "as held."};

/// A process in a time namespace has another clock.
Timestamp plausible_time(std::int64_t nanoseconds) {
  const Timestamp now = monotonic_now();
  const Timestamp time{Duration(nanoseconds)};
  return time <= now && time > now - std::chrono::minutes(10) ? time : now;
}

std::uint32_t next_use(std::uint32_t state) { return (state | heap::kStateMask) + 1; }

HeldRecord record_of(const heap::StackSample& shared) {
  constexpr std::uint64_t kLargestBlock = std::uint64_t{1} << 47;
  const user_regs_struct registers = shared.registers;
  const tracee::Snapshot snapshot = tracee::snapshot_of(registers);
  const std::size_t stack_bytes = shared.stack_bytes;
  SampleRecord sample = tracee::sample_of(
      snapshot, {shared.stack.data(), std::min(stack_bytes, shared.stack.size())});
  const heap::Message& message = shared.message;
  sample.origin =
      message.kind == heap::MessageKind::mapping ? SampleOrigin::mapping : SampleOrigin::allocation;
  sample.period = std::clamp<std::uint64_t>(+message.size, 1, kLargestBlock);
  sample.block_address = message.address;
  sample.mean_interval = heap::kUsualInterval
                         << std::min<unsigned>(shared.doublings, heap::kMostDoublings);
  return HeldRecord({plausible_time(message.time), message.pid, shared.tid, std::move(sample)});
}

}  // namespace

HeapRing::HeapRing()
    : cookie_(std::random_device()()), id_(shmget(IPC_PRIVATE, sizeof(heap::Ring), 0600)) {
  void* start = id_ < 0 ? nullptr : shmat(id_, nullptr, 0);
  const int error = errno;
  // Linux still lets processes attach a removed segment, and frees it when the last of them has
  // ended.
  shmctl(id_, IPC_RMID, nullptr);
  if (start == nullptr || reinterpret_cast<std::intptr_t>(start) == -1)
    throw system_failure("cannot create the shared memory for allocation samples", error);
  ring_ = static_cast<heap::Ring*>(start);
  ring_->cookie = cookie_;
}

HeapRing::~HeapRing() {
  ring_->is_stalled = true;
  shmdt(ring_);
}

std::string HeapRing::address() const { return fmt::format("{}:{}", id_, cookie_); }

bool HeapRing::is_attached(std::string_view maps) const {
  // The kernel shows the id in the place of an inode.
  const std::string inode = fmt::format(" {} ", id_);
  while (!maps.empty()) {
    const std::string_view line = take_line(maps);
    if (line.find("/SYSV") != line.npos && line.find(inode) != line.npos) return true;
  }
  return false;
}

void HeapRing::drain(const Visitor& visitor) {
  ring_->is_stalled = false;
  drain_samples(visitor);
  std::erase_if(late_messages_, [&](std::uint32_t index) { return take_message(index, visitor); });
  const std::uint32_t end = ring_->next_message;
  if (end - next_message_ > heap::Ring::kMessages) next_message_ = end - heap::Ring::kMessages;
  for (; next_message_ != end; ++next_message_) {
    const std::uint32_t index = next_message_ % heap::Ring::kMessages;
    if (!take_message(index, visitor)) late_messages_.insert(index);
  }
  for (const auto& [counter, kind] : {std::pair(&ring_->dropped_samples, &kAllocationsDropped),
                                      {&ring_->dropped_releases, &kReleasesDropped}}) {
    if (const std::uint32_t count = counter->exchange(0))
      visitor.on_record(
          HeldRecord({.body = LossRecord{loss::kAllocationsDropped, count, (*kind)()}}), {});
  }
}

void HeapRing::drain_samples(const Visitor& visitor) {
  for (std::size_t slot = 0; slot < heap::Ring::kSamples; ++slot) {
    if (is_lent_[slot]) continue;
    const std::uint32_t state = ring_->sample_states[slot];
    if ((state & heap::kStateMask) < heap::kReady) continue;
    HeldRecord held = record_of(ring_->samples[slot]);
    if ((state & heap::kStateMask) == heap::kReady) {
      ring_->sample_states[slot] = next_use(state);
      visitor.on_record(std::move(held), {});
    } else {
      is_lent_[slot] = true;
      visitor.on_record(std::move(held), Waiter{slot, state});
    }
  }
}

HeapRing::Release HeapRing::release(Waiter waiter) {
  std::atomic<std::uint32_t>& state = ring_->sample_states[waiter.slot];
  const bool was_waiting = state.exchange(next_use(waiter.state)) == waiter.state;
  is_lent_[waiter.slot] = false;
  if (!was_waiting) return Release::gone;
  return heap::wake(state) > 0 ? Release::woken : Release::still_awake;
}

bool HeapRing::take_message(std::uint32_t index, const Visitor& visitor) {
  using enum heap::MessageKind;
  heap::Message& message = ring_->messages[index];
  if (message.state != heap::kReady) return false;
  const heap::MessageKind kind = message.kind;
  const Record record{plausible_time(message.time), message.pid, message.pid,
                      ReleaseRecord{.address = message.address,
                                    .unmapped_bytes = kind == unmapping ? message.size : 0,
                                    .is_at_exit = kind == release_at_exit}};
  message.state = heap::kEmpty;
  if (kind == start || kind == start_with_own_allocator) {
    visitor.on_start(record.pid, kind == start_with_own_allocator);
  } else {
    visitor.on_record(HeldRecord(record), {});
  }
  return true;
}

}  // namespace stackwire::native
