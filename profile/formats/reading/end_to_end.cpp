#include "profile/formats/reading/end_to_end.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "profile/formats/reading/parsing.h"

namespace stackwire {

void mark_untimed(ProfileBuilder& builder) {
  builder.set_clock(Clock::none);
  builder.warn(
      "The input has no timestamps, so its samples lie end to end: their order is not time.");
}

void EndToEnd::add(ThreadIndex thread, Sample sample, std::optional<Duration> length,
                   std::optional<StackId> stack) {
  if (ends_.empty()) mark_untimed(builder_);
  ends_.resize(std::max(ends_.size(), index_of(thread) + 1));
  Timestamp& end = ends_[index_of(thread)];
  if (!length || *length < Duration{} || *length > kMaxTime - end.time_since_epoch()) {
    builder_.lose(loss::kBadTime);
    return;
  }
  sample.duration = *length;
  sample.time = std::exchange(end, end + *length);
  add_or_lose(builder_, thread, sample, stack);
}

Duration EndToEnd::length_of_each(std::string_view things, double total) {
  using namespace std::chrono_literals;
  // A day of samples at 1 kHz is fewer. Larger counts are cycles, nanoseconds or bytes.
  constexpr double kMostMilliseconds = 1e8;
  const auto [length, name] = total <= kMostMilliseconds          ? std::pair(Duration(1ms), "1 ms")
                              : total <= kMostMilliseconds * 1000 ? std::pair(Duration(1us), "1 us")
                                                                  : std::pair(1ns, "1 ns");
  builder_.warn(fmt::format(
      "The input counts {}, not CPU time. Each is shown as {}, so only the shares are real.",
      things, name));
  return length;
}

std::uint64_t whole_count(double count) {
  return static_cast<std::uint64_t>(std::llround(std::clamp(count, 0.0, 0x1p62)));
}

}  // namespace stackwire
