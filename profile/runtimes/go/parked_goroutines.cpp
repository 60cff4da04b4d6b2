#include "profile/runtimes/go/parked_goroutines.h"

#include <algorithm>

#include "profile/runtimes/go/goroutine_record.h"
#include "profile/runtimes/go/goroutines.h"

namespace stackwire::runtimes::go {
namespace {

struct SliceHeader {
  std::uint64_t items = 0;
  std::uint64_t length = 0;
  std::uint64_t capacity = 0;
};

/// Go's runtime starts goroutines for its collector, its finalizers and the package `unique`.
bool is_runtime_entry(const Function& outermost) {
  return outermost.name != "runtime.main" &&
         (outermost.name.starts_with("runtime.") || outermost.name.starts_with("unique."));
}

class ParkedGoroutines final : public native::TaskReader {
 public:
  ParkedGoroutines(std::shared_ptr<const native::ProcessMemory> memory, native::AddressRange code,
                   native::AddressRange zeroed_data)
      : TaskReader(std::move(memory)), memory_(*pages()), code_(code), zeroed_data_(zeroed_data) {}

  /// `runtime.allgs` is the only slice among the variables whose first item is goroutine 1.
  bool has_started() override {
    constexpr std::uint64_t kMostBytesSearched = std::uint64_t{64} << 20;
    constexpr std::uint64_t kLargestCapacity = std::uint64_t{1} << 28;
    const std::vector<std::uint64_t> words =
        words_at(zeroed_data_.start,
                 std::min(zeroed_data_.end - zeroed_data_.start, kMostBytesSearched) / 8);
    for (std::size_t i = 0; i + 2 < words.size(); ++i) {
      const SliceHeader slice{words[i], words[i + 1], words[i + 2]};
      if (slice.length == 0 || slice.length > slice.capacity || slice.capacity > kLargestCapacity ||
          slice.items < kLargestCapacity || slice.items % 8 != 0)
        continue;
      const auto first = GoroutineRecord::read(memory_, memory_.at(slice.items));
      if (!first || first->id() != 1) continue;
      all_goroutines_ = zeroed_data_.start + 8 * i;
      return true;
    }
    return false;
  }

  bool list(std::vector<Listed>& tasks) override {
    const SliceHeader all = memory_.value<SliceHeader>(all_goroutines_).value_or(SliceHeader{});
    for (const std::uint64_t address :
         words_at(all.items, std::min<std::uint64_t>(all.length, native::kMaxTasks)))
      tasks.push_back({address, address});
    return !tasks.empty();
  }

  std::optional<native::SuspendedTask> read(std::uint64_t address, Timestamp /*now*/) override {
    using Status = GoroutineRecord::Status;
    const std::optional<GoroutineRecord> record = GoroutineRecord::read(memory_, address);
    if (!record) return std::nullopt;
    const bool is_parked = record->status() == Status::waiting;
    if (!is_parked && record->status() != Status::runnable && record->status() != Status::preempted)
      return std::nullopt;
    const std::optional<Goroutine> goroutine = read_goroutine(memory_, address);
    // A goroutine that waits and still has a thread works on that thread's system stack.
    if (!goroutine || goroutine->thread != 0) return std::nullopt;
    native::SuspendedTask state{.name = record->name(memory_, code_),
                                .cause = is_parked ? WaitCause::other : WaitCause::ready,
                                .is_certain = !is_parked,
                                .serial = record->serial(),
                                .is_runtime_entry = is_runtime_entry};
    add_frames(*goroutine, state);
    if (is_parked) state.descriptor = polled_descriptor(*goroutine);
    return state;
  }

 private:
  [[nodiscard]] std::vector<std::uint64_t> words_at(std::uint64_t address,
                                                    std::size_t count) const {
    std::vector<std::uint64_t> words(count);
    if (!memory_.fill(address, {reinterpret_cast<char*>(words.data()), 8 * count})) words.clear();
    return words;
  }

  void add_frames(const Goroutine& goroutine, native::SuspendedTask& state) const {
    std::uint64_t frame = goroutine.frame_pointer;
    // A goroutine that has never run is at the start of its function, and not after a call.
    state.frames.push_back(
        {native::ProcessAddress{goroutine.program_counter - (frame != 0 ? 1 : 0)}});
    while (goroutine.has_on_stack(frame) && state.frames.size() < native::kMaxTaskFrames) {
      const std::uint64_t next = memory_.at(frame);
      // The first function has no frame above it, and returns to `goexit`, which has not called it.
      if (next == 0) return;
      state.frames.push_back({native::ProcessAddress{memory_.at(frame + 8) - 1}});
      frame = next > frame ? next : UINT64_MAX;
    }
    state.truncated = frame != 0;
  }

  /// A goroutine that waits for the network has a `pollDesc` in its innermost frames, which has the
  /// descriptor in its second word and the goroutine a few words later. Returns -1 if there is
  /// none.
  [[nodiscard]] int polled_descriptor(const Goroutine& goroutine) const {
    constexpr std::uint64_t kStackBytesSearched = 192;
    constexpr std::uint64_t kHighestDescriptor = 1 << 24;
    const std::uint64_t end =
        std::min(goroutine.stack_pointer + kStackBytesSearched, goroutine.stack_high);
    for (std::uint64_t at = goroutine.stack_pointer; at < end; at += 8) {
      const std::uint64_t candidate = memory_.at(at);
      if (candidate % 8 != 0 || candidate < kHighestDescriptor || goroutine.has_on_stack(candidate))
        continue;
      const auto words = memory_.value<std::array<std::uint64_t, 6>>(candidate);
      if (words && words->at(1) < kHighestDescriptor &&
          std::count(words->begin() + 3, words->end(), goroutine.address) > 0 &&
          points_to_itself(candidate))
        return static_cast<int>(words->at(1));
    }
    return -1;
  }

  /// A `pollDesc` ends with a pointer to itself, which tells its start from a pointer into it.
  [[nodiscard]] bool points_to_itself(std::uint64_t record) const {
    constexpr std::size_t kMostWords = 48;
    for (std::size_t i = 0; i < kMostWords; ++i) {
      if (memory_.at(record + 8 * i) == record) return true;
    }
    return false;
  }

  const native::PageCache& memory_;
  native::AddressRange code_;
  native::AddressRange zeroed_data_;
  std::uint64_t all_goroutines_ = 0;
};

}  // namespace

std::unique_ptr<native::TaskReader> open_parked_goroutines(
    std::shared_ptr<const native::ProcessMemory> memory, native::AddressRange code,
    native::AddressRange zeroed_data) {
  return std::make_unique<ParkedGoroutines>(std::move(memory), code, zeroed_data);
}

}  // namespace stackwire::runtimes::go
