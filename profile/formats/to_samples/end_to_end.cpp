#include "profile/formats/to_samples/end_to_end.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "profile/formats/input/parsing.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kOnlyCounts{"only_counts",
                                     "The input has a count of {} but no times. Each is shown as "
                                     "{}, one after another, so only the shares are reliable."};

}  // namespace

void mark_untimed(ProfileBuilder& builder) {
  builder.set_clock(Clock::none);
  builder.warn(kNoTimestamps());
}

bool EndToEnd::place(ThreadIndex thread, MetricId metric, Sample& sample,
                     std::optional<Duration> length) {
  if (ends_.empty()) {
    builder_.set_clock(Clock::none);
    if (!has_warned_) builder_.warn(kNoTimestamps());
  }
  Timestamp& end = ends_[{thread, metric}];
  if (!length || *length < Duration{} || *length > kMaxTime - end.time_since_epoch()) {
    builder_.lose(loss::kBadTime);
    return false;
  }
  sample.duration = *length;
  sample.time = std::exchange(end, end + *length);
  return true;
}

void EndToEnd::add(ThreadIndex thread, Sample sample, std::optional<Duration> length,
                   std::optional<StackId> stack) {
  if (place(thread, builder_.usual_metric(), sample, length))
    add_or_lose(builder_, thread, sample, stack);
}

void EndToEnd::add_value(ThreadIndex thread, MetricId metric, Sample sample) {
  const bool has_length = builder_.draft()[metric].is_time() && sample.value > 0;
  if (place(thread, metric, sample, Duration(has_length ? sample.value : 0)))
    builder_.add_sample(thread, metric, sample);
}

Duration EndToEnd::length_of_each(std::string_view things, double total) {
  using namespace std::chrono_literals;
  // A day of samples at 1 kHz is fewer. Larger counts are cycles, nanoseconds or bytes.
  constexpr double kMostMilliseconds = 1e8;
  const auto [length, name] = total <= kMostMilliseconds          ? std::pair(Duration(1ms), "1 ms")
                              : total <= kMostMilliseconds * 1000 ? std::pair(Duration(1us), "1 us")
                                                                  : std::pair(1ns, "1 ns");
  builder_.warn(kOnlyCounts(things, name));
  has_warned_ = true;
  return length;
}

std::int64_t whole_amount(double amount) {
  return std::llround(std::clamp(amount, -0x1p62, 0x1p62));
}

std::uint64_t whole_count(double count) {
  return static_cast<std::uint64_t>(std::llround(std::clamp(count, 0.0, 0x1p62)));
}

}  // namespace stackwire
