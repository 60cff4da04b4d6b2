#include "agent/heap/sampler.h"

#include <sys/shm.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "agent/heap/ring_writer.h"

// glibc's shared library has only `__register_atfork`, and musl has only `pthread_atfork`.
// NOLINTBEGIN(readability-identifier-naming,readability-redundant-declaration)
extern "C" [[gnu::weak]] int __register_atfork(void (*)(), void (*)(), void (*)(), void*);
extern "C" [[gnu::weak]] int pthread_atfork(void (*)(), void (*)(), void (*)());
// NOLINTEND(readability-identifier-naming,readability-redundant-declaration)

namespace stackwire::heap {

constinit thread_local ThreadState this_thread{};
constinit AddressSet sampled_blocks{};

namespace {

/// Every mapping of at least this size is reported.
constexpr std::size_t kSmallestMapping = std::size_t{64} << 10;

std::atomic<Ring*> shared_ring;
std::atomic<bool> has_sampled;
std::atomic<bool> has_mappings;
/// The next two variables are set before the program has a second thread.
bool has_interpreter;
int (*interpreter_is_exiting)();

class SavedErrno {
 public:
  ~SavedErrno() { errno = value_; }

 private:
  int value_ = errno;
};

bool is_exiting() { return interpreter_is_exiting != nullptr && interpreter_is_exiting() != 0; }

/// No block has an odd address, so mappings can share the set of sampled blocks.
std::uintptr_t key_of_mapping(std::uintptr_t start) { return start | 1; }

/// Returns the natural logarithm, good to seven digits. The sampler must not need libm.
double logarithm(double value) {
  constexpr std::uint64_t kMantissa = (std::uint64_t{1} << 52) - 1;
  constexpr double kLogOfTwo = 0.6931471805599453;
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const auto mantissa =
      std::bit_cast<double>((bits & kMantissa) | std::bit_cast<std::uint64_t>(1.0));
  const double ratio = (mantissa - 1) / (mantissa + 1);
  double series = 0;
  for (int divisor = 13; divisor > 0; divisor -= 2) series = series * ratio * ratio + 1.0 / divisor;
  return 2 * ratio * series + kLogOfTwo * (static_cast<int>(bits >> 52) - 1023);
}

/// The distance to the next sampled byte is exponential, so every byte has the same chance.
void draw_distance(unsigned doublings) {
  ThreadState& self = this_thread;
  if (!std::exchange(self.has_drawn, true))
    self.random = now() ^ (static_cast<std::uint64_t>(syscall(SYS_gettid)) << 40);
  // This is SplitMix64.
  std::uint64_t bits = self.random += 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  const double uniform = static_cast<double>(((bits ^ (bits >> 31)) >> 11) + 1) * 0x1p-53;
  self.doublings = std::min(doublings, kMostDoublings);
  self.bytes_until_sample = static_cast<std::int64_t>(
      -logarithm(uniform) * static_cast<double>(kUsualInterval << self.doublings));
}

/// Returns the slot that it has used, or `Ring::kSamples` if the sample was dropped.
std::size_t take_sample(Ring& ring, MessageKind kind, std::uintptr_t address, std::size_t size) {
  const std::size_t slot = claim_slot(ring);
  if (slot == Ring::kSamples) return slot;
  StackSample& sample = ring.samples[slot];
  fill(sample.message, kind, address, size);
  sample.tid = static_cast<std::int32_t>(syscall(SYS_gettid));
  sample.doublings = this_thread.doublings;
  const bool is_first = !has_sampled.exchange(true);
  const bool waits = has_interpreter || ring.request_of(sample.message.pid).waits ||
                     (is_first && ring.first_sample_waits);
  copy_stack(sample);
  publish_slot(ring, slot, waits);
  return slot;
}

/// Children that kept their parent's distance would all sample the same allocation.
void forget_after_fork() {
  this_thread.has_drawn = false;
  this_thread.bytes_until_sample = 0;
  has_sampled = false;
}

}  // namespace

bool connect(bool has_own_allocator) {
  const SavedErrno saved;
  const char* name = getenv(kRingVariable);
  if (name == nullptr) return false;
  const auto take_number = [&name] {
    std::uint64_t number = 0;
    for (; *name >= '0' && *name <= '9'; ++name) number = number * 10 + (*name - '0');
    if (*name == ':') ++name;
    return number;
  };
  const auto id = static_cast<int>(take_number());
  // Once stackwire has gone, somebody else's memory may get the id. Its owner can read it.
  shmid_ds status{};
  if (shmctl(id, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof(Ring) ||
      status.shm_perm.cuid != geteuid())
    return false;
  auto* ring = static_cast<Ring*>(shmat(id, nullptr, 0));
  if (reinterpret_cast<std::intptr_t>(ring) == -1) return false;
  if (ring->cookie != take_number()) {
    shmdt(ring);
    return false;
  }
  if (__register_atfork != nullptr) {
    __register_atfork(nullptr, nullptr, forget_after_fork, nullptr);
  } else if (pthread_atfork != nullptr) {
    pthread_atfork(nullptr, nullptr, forget_after_fork);
  }
  send(*ring, has_own_allocator ? MessageKind::start_with_own_allocator : MessageKind::start, 0);
  shared_ring = ring;
  return true;
}

void note_interpreter(int (*is_exiting)()) {
  has_interpreter = true;
  interpreter_is_exiting = is_exiting;
}

void* sample_allocation(void* block, std::size_t size) {
  // The fuller the ring is, the longer the next interval gets, so that few samples are dropped.
  constexpr std::size_t kCalmSlots = 128;
  constexpr std::size_t kSlotsForADoubling = 32;
  const SavedErrno saved;
  ThreadState& self = this_thread;
  if (!self.has_drawn) {
    draw_distance(0);
    if (!count_bytes(size)) return block;
  }
  Ring* ring = shared_ring;
  if (ring == nullptr || self.is_nested || is_exiting()) {
    draw_distance(self.doublings);
    return block;
  }
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  const std::size_t slot = sampled_blocks.insert(address)
                               ? take_sample(*ring, MessageKind::allocation, address, size)
                               : Ring::kSamples;
  if (slot == Ring::kSamples) {
    sampled_blocks.erase(address);
    ring->dropped_samples.fetch_add(1);
  }
  draw_distance(ring->request_of(getpid()).doublings +
                (slot - std::min(slot, kCalmSlots)) / kSlotsForADoubling);
  return block;
}

void report_release(void* block) {
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  if (!sampled_blocks.erase(address)) return;
  const SavedErrno saved;
  send(*shared_ring, is_exiting() ? MessageKind::release_at_exit : MessageKind::release, address);
}

void note_mapping(void* start, std::size_t size) {
  Ring* ring = shared_ring;
  if (ring == nullptr || size < kSmallestMapping || this_thread.is_nested) return;
  const SavedErrno saved;
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  has_mappings = true;
  sampled_blocks.erase(key_of_mapping(address));
  sampled_blocks.insert(key_of_mapping(address));
  if (take_sample(*ring, MessageKind::mapping, address, size) == Ring::kSamples)
    ring->dropped_samples.fetch_add(1);
}

bool note_unmapping(void* start, std::size_t size) {
  if (!has_mappings) return false;
  const SavedErrno saved;
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  send(*shared_ring, MessageKind::unmapping, address, size);
  return sampled_blocks.erase(key_of_mapping(address));
}

}  // namespace stackwire::heap
