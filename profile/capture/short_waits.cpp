#include "profile/capture/short_waits.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>

namespace stackwire::native {
namespace {

/// A caught wait says nothing about what the thread does after this long.
constexpr Duration kLongestReach = std::chrono::seconds(5);
/// Polls are at most this far apart, so a longer wait is not like those that they miss.
constexpr Duration kLongestPolledSample = std::chrono::milliseconds(2);
/// Polls do not tell the length of each wait, so all polled waits form one class.
constexpr int kPolledClass = -2;

/// The lengths in one class differ by less than a factor of two.
int class_of(const Stretch& stretch) {
  if (stretch.is_polled) return kPolledClass;
  return static_cast<int>(
      std::bit_width(static_cast<std::uint64_t>(stretch.time.length().count())));
}

/// `items` is not empty, and is sorted by `time_of`.
template <typename Item>
const Item& nearest_to(Timestamp time, const std::vector<Item>& items, const auto& time_of) {
  const auto next = std::ranges::lower_bound(items, time, {}, time_of);
  if (next == items.begin()) return *next;
  const Item& previous = *std::prev(next);
  if (next == items.end()) return previous;
  return time - std::invoke(time_of, previous) < std::invoke(time_of, *next) - time ? previous
                                                                                    : *next;
}

}  // namespace

void ShortWaits::add_between_polls(const WaitExplanation& wait) {
  between_polls_.push_back(wait);
  caught_[kPolledClass].push_back(wait);
}

void ShortWaits::hold_back(Stretch missed) {
  // Each wait that was read between polls gets an equal part of the missed time. The last part is
  // left to the wait that the next poll finds.
  const auto parts = static_cast<std::uint32_t>(between_polls_.size() + 1);
  const Duration length = missed.time.length() / parts;
  const std::uint32_t count = missed.count / parts;
  for (const WaitExplanation& wait : std::exchange(between_polls_, {})) {
    Stretch& part = missed_.emplace_back(missed);
    part.time.end = missed.time.start += length;
    missed.count -= part.count = count;
    part.explanation = wait;
  }
  missed_.push_back(missed);
}

bool ShortWaits::add(const Stretch& stretch) {
  // Polls place what they have missed just before the wait that they find next. That sum includes
  // the start of this wait and the end of the one before, so the poll's sample stands for it.
  if (stretch.is_polled && stretch.explanation && !missed_.empty() &&
      missed_.back().time.end == stretch.time.start)
    missed_.back().explanation = stretch.explanation;
  if (!stretch.is_short) return false;
  if (!stretch.explanation) {
    if (stretch.failed_read) failed_reads_[class_of(stretch)].push_back(*stretch.failed_read);
    hold_back(stretch);
    return true;
  }
  if (stretch.count > 0 && (!stretch.is_polled || stretch.time.length() < kLongestPolledSample))
    caught_[class_of(stretch)].push_back(*stretch.explanation);
  return false;
}

std::optional<WaitExplanation> ShortWaits::nearest(int length_class, Timestamp time) const {
  const auto found = caught_.find(length_class);
  if (found == caught_.end()) return std::nullopt;
  return nearest_to(time, found->second, &WaitExplanation::read_at);
}

std::optional<FailedRead> ShortWaits::failed_read_for(const Stretch& missed) const {
  if (missed.failed_read) return missed.failed_read;
  const auto found = failed_reads_.find(class_of(missed));
  if (found == failed_reads_.end()) return std::nullopt;
  const Timestamp time = missed.time.start;
  const FailedRead& failed = nearest_to(time, found->second, &FailedRead::time);
  const std::optional<WaitExplanation> caught = nearest(class_of(missed), time);
  if (caught && abs(caught->read_at - time) <= abs(failed.time - time)) return std::nullopt;
  return failed;
}

void ShortWaits::estimate_by_length(Stretch& missed) const {
  // The lengths of one kind of wait often straddle two classes.
  for (const int step : {0, 1, -1}) {
    if (!missed.explanation)
      missed.explanation = nearest(class_of(missed) + step, missed.time.start);
  }
}

const Stretch* ShortWaits::choose_by_length(const Stretch* before, const Stretch* after) {
  if (before == nullptr || after == nullptr) return before != nullptr ? before : after;
  draw_ = std::fmod(draw_ + std::numbers::phi, 1);
  const Duration both = before->time.length() + after->time.length();
  return draw_ * both < before->time.length() ? before : after;
}

std::vector<Stretch> ShortWaits::take_estimates(Timestamp now) {
  std::vector<Stretch*> prolonged;
  const Stretch* before = nullptr;
  const auto estimate_prolonged = [&](const Stretch* after) {
    for (Stretch* wait : std::exchange(prolonged, {})) {
      const bool is_in_pause = wait->failed_read && wait->failed_read->is_in_pause;
      if (const Stretch* like = is_in_pause ? choose_by_length(before, after) : before)
        wait->explanation = like->explanation;
      estimate_by_length(*wait);
    }
    before = after;
  };
  for (Stretch& wait : missed_) {
    wait.failed_read = failed_read_for(wait);
    if (wait.failed_read) {
      prolonged.push_back(&wait);
    } else {
      estimate_by_length(wait);
      estimate_prolonged(&wait);
    }
  }
  estimate_prolonged(nullptr);
  failed_reads_.clear();
  for (auto& [length_class, waits] : caught_) waits.erase(waits.begin(), waits.end() - 1);
  std::erase_if(caught_, [now](const auto& entry) {
    return now - entry.second.back().read_at > kLongestReach;
  });
  between_polls_.clear();
  return std::exchange(missed_, {});
}

}  // namespace stackwire::native
