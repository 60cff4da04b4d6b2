#include "server/system/mapping_guard.h"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <utility>

namespace stackwire {
namespace {

/// A signal handler can take no lock, so the ranges are a fixed table of atomics.
struct GuardedRange {
  std::atomic<bool> taken;
  /// Set after `size` and cleared before it, so a handler that finds a start has the right size.
  std::atomic<const char*> start;
  std::atomic<std::size_t> size;
  std::atomic<bool> faulted;
};

std::array<GuardedRange, 1024> guarded_ranges;
std::atomic<bool> guards_enabled = false;
struct sigaction earlier_bus_action;

bool replace_with_zeros(const void* address) {
  for (GuardedRange& range : guarded_ranges) {
    const char* start = range.start;
    const std::size_t size = range.size;
    const std::uintptr_t offset =
        reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start);
    if (start == nullptr || offset >= size || start != range.start) continue;
    range.faulted = true;
    return mmap(const_cast<char*>(start), size, PROT_READ | PROT_WRITE,
                MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
  }
  return false;
}

void on_bus_error(int signal, siginfo_t* info, void* /*context*/) {
  const int saved_errno = errno;
  if (info->si_code != BUS_ADRERR || !replace_with_zeros(info->si_addr)) {
    sigaction(signal, &earlier_bus_action, nullptr);
    raise(signal);
  }
  errno = saved_errno;
}

}  // namespace

void enable_mapping_guards() {
  if (guards_enabled.exchange(true)) return;
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &earlier_bus_action);
}

std::optional<MappingGuard> MappingGuard::watch(std::string_view range) {
  if (!guards_enabled) return std::nullopt;
  for (std::size_t slot = 0; slot < guarded_ranges.size(); ++slot) {
    GuardedRange& entry = guarded_ranges[slot];
    if (entry.taken.exchange(true)) continue;
    entry.faulted = false;
    entry.size = range.size();
    entry.start = range.data();
    return MappingGuard(slot);
  }
  return std::nullopt;
}

MappingGuard::MappingGuard(MappingGuard&& other) noexcept
    : slot_(std::exchange(other.slot_, std::nullopt)) {}

MappingGuard& MappingGuard::operator=(MappingGuard&& other) noexcept {
  std::swap(slot_, other.slot_);
  return *this;
}

MappingGuard::~MappingGuard() {
  if (!slot_) return;
  guarded_ranges[*slot_].start = nullptr;
  guarded_ranges[*slot_].taken = false;
}

bool MappingGuard::has_faulted() const { return slot_ && guarded_ranges[*slot_].faulted; }

}  // namespace stackwire
