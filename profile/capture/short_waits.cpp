#include "profile/capture/short_waits.h"

#include <algorithm>
#include <bit>
#include <functional>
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
    if (stretch.queued_at) seen_queued_[class_of(stretch)].push_back(*stretch.queued_at);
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

bool ShortWaits::is_likely_queued(const Stretch& missed) const {
  if (missed.queued_at) return true;
  const auto found = seen_queued_.find(class_of(missed));
  if (found == seen_queued_.end()) return false;
  const Timestamp time = missed.time.start;
  const std::optional<WaitExplanation> caught = nearest(class_of(missed), time);
  return !caught ||
         abs(nearest_to(time, found->second, std::identity{}) - time) < abs(caught->read_at - time);
}

std::vector<Stretch> ShortWaits::take_estimates(Timestamp now) {
  std::optional<WaitExplanation> previous;
  for (Stretch& stretch : missed_) {
    if (is_likely_queued(stretch)) stretch.explanation = previous;
    // The lengths of one kind of wait often straddle two classes.
    for (const int step : {0, 1, -1}) {
      if (!stretch.explanation)
        stretch.explanation = nearest(class_of(stretch) + step, stretch.time.start);
    }
    previous = stretch.explanation;
  }
  seen_queued_.clear();
  for (auto& [length_class, waits] : caught_) waits.erase(waits.begin(), waits.end() - 1);
  std::erase_if(caught_, [now](const auto& entry) {
    return now - entry.second.back().read_at > kLongestReach;
  });
  between_polls_.clear();
  return std::exchange(missed_, {});
}

}  // namespace stackwire::native
