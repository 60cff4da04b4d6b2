#include "profile/capture/cpu_account.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace stackwire::native {
namespace {

using std::chrono::milliseconds;

/// The longest scheduler tick. A reading of a running thread lags by this much at most, and /proc
/// gives the time in the kernel in steps of it.
constexpr Duration kSchedulerTick = milliseconds(10);
/// Up to this much time in the kernel is held back for a stop to claim. Older time gets no caller.
constexpr Duration kMostKernelTimeHeld = milliseconds(64);

/// The most CPU time that one sample can stand for.
Duration largest_weight(const CpuAccount::Rules& rules) {
  return std::max<Duration>({milliseconds(200), 8 * rules.interval, 8 * rules.stop_spacing});
}

Duration length_of(const std::vector<TimeRange>& ranges) {
  Duration length{};
  for (const TimeRange& range : ranges) length += range.length();
  return length;
}

Duration scaled(Duration time, Duration numerator, Duration denominator) {
  return std::chrono::duration_cast<Duration>(time * (1.0 * numerator / denominator));
}

}  // namespace

void Gaps::add(Timestamp start, Duration length, Duration tolerance) {
  if (length <= Duration{}) return;
  total_ += length;
  if (ranges_.empty() || start > ranges_.back().end + tolerance) ranges_.push_back({start, start});
  ranges_.back().end += length;
}

std::vector<TimeRange> Gaps::take_newest(Duration amount) {
  std::vector<TimeRange> taken;
  for (Duration part; amount > Duration{} && !ranges_.empty(); amount -= part, total_ -= part) {
    TimeRange& last = ranges_.back();
    part = std::min(amount, last.length());
    taken.push_back({last.end - part, last.end});
    last.end -= part;
    if (last.end == last.start) ranges_.pop_back();
  }
  return taken;
}

std::vector<TimeRange> Gaps::take_oldest(Duration amount) {
  const std::vector<TimeRange> kept = take_newest(total_ - amount);
  const std::vector<TimeRange> taken(ranges_.begin(), ranges_.end());
  ranges_.assign(kept.rbegin(), kept.rend());
  total_ = length_of(kept);
  return taken;
}

Duration CpuAccount::undecided() const {
  return totals_.used - totals_.sampled - totals_.kernel - totals_.unattributed;
}

Duration CpuAccount::resolution() const {
  if (!rules_.has_ticks) return {};
  const int seen = std::popcount(cpus_) + (knows_all_cpus_ ? 0 : 1);
  return rules_.interval * std::clamp(seen, 1, std::max(rules_.cpu_count, 1));
}

Duration CpuAccount::room_for_kernel() const {
  // The kernel's split into user and system time is rounded down, and is based on the scheduler's
  // ticks.
  const Duration margin = rules_.has_ticks
                              ? 2 * kSchedulerTick + totals_.used - used_at_kernel_time_
                              : kSchedulerTick / 2;
  const Duration own = kernel_time_ + margin - totals_.kernel - totals_.claimed_in_kernel;
  return std::max(rules_.has_ticks ? std::min(own, process_room_) : own, Duration{});
}

void CpuAccount::find_kernel_time(Timestamp now) {
  const Duration missed = rest() - resolution();
  if (missed >= rules_.interval)
    kernel_.add(now - missed - rules_.interval, missed, rules_.interval / 4);
}

void CpuAccount::add_running(TimeRange time) {
  if (rules_.has_ticks_of_cpus) return;
  knows_all_cpus_ = true;
  totals_.used += time.length();
  last_ran_ = time.end;
  find_kernel_time(time.end);
}

void CpuAccount::add_reading(Timestamp time, const CpuReading& reading) {
  if (rules_.has_ticks_of_cpus) return;
  if (reading.is_baseline) {
    cpu_offset_ = totals_.used - reading.cpu_time;
    kernel_offset_ = kernel_time_ - reading.kernel_time.value_or(Duration{});
  }
  const Duration least = std::max(reading.cpu_time + cpu_offset_, Duration{});
  const Duration growth = least - totals_.used;
  totals_.used = std::clamp(totals_.used, least, reading.is_exact ? least : least + kSchedulerTick);
  if (reading.kernel_time) {
    kernel_time_ = std::max(kernel_time_, *reading.kernel_time + kernel_offset_);
    used_at_kernel_time_ = totals_.used;
  }
  if (growth <= Duration{}) return;
  // Context switches tell more exactly when the thread ran.
  if (!knows_all_cpus_ || reading.schedule) last_ran_ = time;
  if (rules_.has_ticks) {
    find_kernel_time(last_ran_);
  } else {
    user_.add(time - growth, growth, rules_.interval);
  }
}

void CpuAccount::book(const Sample& sample) {
  pending_.push_back(sample);
  pending_time_ += sample.duration;
  totals_.sampled += sample.duration;
  last_ = sample;
}

void CpuAccount::claim(const std::vector<TimeRange>& gaps, Sample sample) {
  for (const TimeRange& gap : gaps) {
    sample.time = gap.start;
    sample.duration = gap.length();
    book(sample);
    sample.count = 0;
  }
}

void CpuAccount::add_sample(const Sample& sample, SampleOrigin origin, bool is_measured) {
  const Duration largest = largest_weight(rules_);
  if (origin == SampleOrigin::tick || origin == SampleOrigin::unread_tick) {
    if (!is_measured) totals_.used += sample.duration;
    last_ran_ = std::max(last_ran_, sample.time);
    if (origin == SampleOrigin::unread_tick)
      return user_.add(sample.time, sample.duration, rules_.interval / 4);
    Sample earlier = sample;
    earlier.count = 0;
    claim(user_.take_newest(largest), earlier);
    return book(sample);
  }

  const bool in_kernel = origin == SampleOrigin::stop_in_kernel;
  const Duration since_last_stop = totals_.used - std::exchange(used_at_last_stop_, totals_.used);
  Gaps& gaps = in_kernel && rules_.has_ticks ? kernel_ : user_;
  Duration weight = std::min(gaps.total(), largest);
  if (in_kernel && rules_.has_ticks) {
    weight = std::min(weight, since_last_stop);
  } else if (in_kernel) {
    // Time in the kernel that stops have missed must not pile up for later calls.
    const Duration most = std::max(kMostKernelTimeHeld, 4 * rules_.interval);
    totals_.claimed_in_kernel += std::max(room_for_kernel() - most, Duration{});
    weight = std::min(weight, room_for_kernel());
  }
  // A thread that is caught as it wakes has done no work there yet.
  if (weight < std::min<Duration>(rules_.interval / 4, milliseconds(1))) return;
  if (in_kernel) totals_.claimed_in_kernel += weight;
  if (&gaps == &user_ && weight > std::max<Duration>(milliseconds(25), 4 * rules_.interval))
    totals_.doubtful += weight;
  claim(gaps.take_newest(weight), sample);
}

void CpuAccount::rescale(Duration change) {
  const Duration wanted = pending_time_ + change;
  Duration before{};
  Duration after{};
  for (Sample& sample : pending_) {
    before += sample.duration;
    const Duration end = before == pending_time_ ? wanted : scaled(before, wanted, pending_time_);
    sample.duration = end - std::exchange(after, end);
  }
  pending_time_ = wanted;
  totals_.sampled += change;
}

/// Ticks are an estimate. They also count time that a hypervisor has stolen, and the kernel passes
/// a running clock from one thread to the next when it switches between siblings.
void CpuAccount::correct_estimates() {
  if (!has_lost_samples_) kernel_.take_newest(kernel_.total() - room_for_kernel());
  kernel_.take_newest(-rest());
  user_.take_newest(-rest());
  if (rest() < Duration{}) rescale(std::max(rest(), -pending_time_));
  // Time that earlier batches have reported cannot be taken back, so the excess is set against
  // later readings.
  if (rest() < Duration{}) totals_.used -= rest();
  const Duration surplus = rest() - resolution() - rules_.interval;
  if (surplus > Duration{} && !has_lost_samples_) rescale(std::min(surplus, pending_time_));
}

/// Attributes the time since the thread's last tick on each CPU, which is half an interval on
/// average.
void CpuAccount::settle_rest(Entries& entries) {
  const bool has_samples = totals_.sampled > Duration{};
  Duration in_user_mode = std::min(rest(), resolution());
  const Duration in_kernel = totals_.kernel + totals_.claimed_in_kernel + kernel_.total();
  if (has_samples && (in_kernel > Duration{} || rest() > resolution())) {
    const Duration partial = std::min(rest(), resolution() / 2);
    in_user_mode =
        scaled(partial, totals_.sampled - totals_.claimed_in_kernel, totals_.used - partial);
  }
  if (rules_.has_ticks) {
    const Duration more = std::min(rest() - in_user_mode, room_for_kernel() - kernel_.total());
    kernel_.add(last_ran_ - more, std::min(more, rest()), {});
  }
  user_.add(last_ran_ - rest(), rest(), {});
  last_.count = 0;
  // Ticks whose script frames were not read are known to be of the same kind as those that were
  // read, so the last sample may claim more time where there are ticks.
  const Duration tail =
      resolution() + (rules_.has_ticks ? std::max(16 * rules_.interval, 4 * rules_.stop_spacing)
                                       : 2 * rules_.interval);
  if (has_samples) claim(user_.take_oldest(tail), last_);
  entries.unattributed = user_.take_oldest(user_.total());
}

CpuAccount::Entries CpuAccount::settle(bool is_final, Duration process_room) {
  Entries entries;
  process_room_ = process_room;
  correct_estimates();
  if (is_final) {
    settle_rest(entries);
  } else {
    entries.unattributed = user_.take_oldest(user_.total() - largest_weight(rules_));
  }
  const bool holds_back = !is_final && !has_lost_samples_;
  entries.kernel =
      kernel_.take_oldest(kernel_.total() - (holds_back ? kMostKernelTimeHeld : Duration{}));
  if (std::exchange(has_lost_samples_, false))
    std::ranges::copy(std::exchange(entries.kernel, {}), std::back_inserter(entries.unattributed));
  totals_.kernel += length_of(entries.kernel);
  totals_.unattributed += length_of(entries.unattributed);
  entries.samples = std::exchange(pending_, {});
  pending_time_ = {};
  return entries;
}

}  // namespace stackwire::native
