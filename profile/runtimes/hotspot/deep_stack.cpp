#include "profile/runtimes/hotspot/deep_stack.h"

#include <algorithm>
#include <atomic>

#include "profile/native/machine/byte_reader.h"

namespace stackwire::runtimes::hotspot {
namespace {

/// This is the JVM's default size of a whole stack.
constexpr std::uint64_t kMaxOuterBytes = 1 << 20;
constexpr std::uint64_t kOverlapBytes = 512;
constexpr int kSightingsToConfirm = 3;
constexpr std::size_t kRecentOuterFrames = 8;

/// Stacks wait in memory until they are unwound, so their sum is bounded. Returns null beyond that.
std::shared_ptr<const std::string> hold_stack(std::string_view inner, std::string_view outer) {
  constexpr std::size_t kMaxHeldBytes = std::size_t{256} << 20;
  static std::atomic<std::size_t> held_bytes = 0;
  if (held_bytes > kMaxHeldBytes) return nullptr;
  auto stack = std::make_unique<std::string>();
  stack->reserve(inner.size() + outer.size());
  stack->append(inner).append(outer);
  held_bytes += stack->size();
  return {stack.release(), [](const std::string* released) {
            const std::unique_ptr<const std::string> owner(released);
            held_bytes -= owner->size();
          }};
}

}  // namespace

std::vector<DeepStack::ReturnAddress> DeepStack::returns_in(const Jvm& jvm, std::uint64_t start,
                                                            std::string_view bytes) {
  std::vector<ReturnAddress> returns;
  for (std::size_t end = bytes.size() / 8 * 8; end > 0; end -= 8) {
    const std::uint64_t word = native::load<std::uint64_t>(bytes, end - 8).value_or(0);
    if (jvm.code.contains(word)) returns.push_back({start + end - 8, word});
  }
  return returns;
}

bool DeepStack::is_confirmed(std::vector<ReturnAddress> returns, Timestamp now) {
  // The copies end at different depths, so two lists are compared as far as both reach.
  auto same = std::ranges::find_if(recent_, [&](const OuterFrames& known) {
    if (known.returns.empty() != returns.empty()) return false;
    const auto [known_end, new_end] = std::ranges::mismatch(known.returns, returns);
    return known_end == known.returns.end() || new_end == returns.end();
  });
  if (same == recent_.end()) {
    if (recent_.size() == kRecentOuterFrames) recent_.erase(recent_.begin());
    recent_.push_back({std::move(returns), 1, now});
    return false;
  }
  std::rotate(same, same + 1, recent_.end());
  OuterFrames& known = recent_.back();
  // Samples are captured in batches, and the reads of one batch count as one.
  if (known.sightings < kSightingsToConfirm &&
      now - known.last_seen >= std::chrono::milliseconds(1))
    ++known.sightings;
  known.last_seen = now;
  if (returns.size() > known.returns.size()) known.returns = std::move(returns);
  return known.sightings == kSightingsToConfirm;
}

std::shared_ptr<const std::string> DeepStack::complete(const Jvm& jvm,
                                                       const native::CaughtThread& thread,
                                                       std::uint64_t stack_base) {
  const native::SampleRecord& sample = thread.sample;
  const std::uint64_t copy_end =
      native::Registers::from_perf(sample.user_arch, sample.register_mask, sample.registers)
          .get(native::traits_of(sample.user_arch).stack_pointer)
          .value_or(0) +
      sample.stack.size();
  if (copy_end >= stack_base || stack_base - copy_end > kMaxOuterBytes ||
      sample.stack.size() < kOverlapBytes) {
    std::erase_if(recent_,
                  [](const OuterFrames& known) { return known.sightings < kSightingsToConfirm; });
    return nullptr;
  }
  const std::uint64_t start = copy_end - kOverlapBytes;
  const std::optional<std::string> read = jvm.memory.bytes(start, stack_base - start);
  if (!read) return nullptr;
  const std::string_view outer = std::string_view(*read).substr(kOverlapBytes);
  if (thread.motion == native::ThreadMotion::running) {
    const bool joins =
        returns_in(jvm, start, std::string_view(*read).substr(0, kOverlapBytes)) ==
        returns_in(jvm, start, sample.stack.substr(sample.stack.size() - kOverlapBytes));
    if (!joins || !is_confirmed(returns_in(jvm, copy_end, outer), thread.time)) return nullptr;
  }
  return hold_stack(sample.stack, outer);
}

}  // namespace stackwire::runtimes::hotspot
