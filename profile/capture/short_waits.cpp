#include "profile/capture/short_waits.h"

#include <algorithm>
#include <bit>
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
  const std::vector<WaitExplanation>& waits = found->second;
  auto wait = std::ranges::lower_bound(waits, time, {}, &WaitExplanation::read_at);
  if (wait == waits.end() ||
      (wait != waits.begin() && time - std::prev(wait)->read_at < wait->read_at - time))
    --wait;
  return *wait;
}

std::vector<Stretch> ShortWaits::take_estimates(Timestamp now) {
  for (Stretch& stretch : missed_) {
    // The lengths of one kind of wait often straddle two classes.
    for (const int step : {0, 1, -1}) {
      if (!stretch.explanation)
        stretch.explanation = nearest(class_of(stretch) + step, stretch.time.start);
    }
  }
  for (auto& [length_class, waits] : caught_) waits.erase(waits.begin(), waits.end() - 1);
  std::erase_if(caught_, [now](const auto& entry) {
    return now - entry.second.back().read_at > kLongestReach;
  });
  between_polls_.clear();
  return std::exchange(missed_, {});
}

}  // namespace stackwire::native
