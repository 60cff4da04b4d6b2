#include "profile/model/samples.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace stackwire {

std::optional<Sample> clip(Sample sample, TimeRange window) {
  const std::optional<TimeRange> part = clip(TimeRange{sample.time, sample.end()}, window);
  if (!part) return std::nullopt;
  if (part->start != sample.time) sample.count = 0;
  if (sample.value != kNoValue && part->length() != sample.duration) {
    const double share = std::chrono::duration<double>(part->length()) / sample.duration;
    sample.value = std::llround(share * static_cast<double>(sample.value));
  }
  sample.time = part->start;
  sample.duration = part->length();
  return sample;
}

void Samples::expect(std::size_t count) {
  times_.reserve(count);
  stacks_.expect(count);
}

[[gnu::flatten]] void Samples::push_back(const Sample& sample) {
  const std::size_t row = size();
  times_.push_back(sample.time);
  stacks_.append(row, sample.stack);
  durations_.append(row, sample.duration);
  counts_.append(row, sample.count);
  values_.append(row, pack_signed(sample.value));
  labels_.append(row, sample.labels);
  repaired_.append(row, sample.repaired);
}

[[gnu::flatten]] void Samples::append(std::span<const Timestamp> times,
                                      std::span<const StackId> stacks) {
  // A column that has held only its default takes no memory, and needs no new rows.
  if (!are_plain() || durations_.varies_from(Duration{})) {
    for (std::size_t i = 0; i < times.size(); ++i) push_back({times[i], stacks[i]});
    return;
  }
  for (std::size_t row = size(); const StackId stack : stacks) stacks_.append(row++, stack);
  times_.insert(times_.end(), times.begin(), times.end());
}

bool Samples::are_plain() const {
  return !counts_.varies_from(1) && !has_values() && !has_labels() && !repaired_.varies_from(false);
}

std::size_t Samples::bytes() const {
  return times_.size() * sizeof(Timestamp) + stacks_.bytes() + durations_.bytes() +
         counts_.bytes() + values_.bytes() + labels_.bytes() + repaired_.bytes();
}

void Samples::state_durations_as_values() {
  Column<std::uint64_t> values;
  values.expect(size());
  for (std::size_t row = 0; row < size(); ++row)
    values.append(row, pack_signed((*this)[row].weight()));
  values_ = std::move(values);
}

void Samples::replace_stacks(const std::vector<StackId>& new_ids) {
  Column<StackId> replaced;
  replaced.expect(size());
  for (std::size_t row = 0; row < size(); ++row)
    replaced.append(row, new_ids[index_of(stacks_[row])]);
  stacks_ = std::move(replaced);
}

void Samples::sort_by_time() {
  if (std::ranges::is_sorted(times_)) return;
  std::vector<std::uint32_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [this](std::uint32_t row) { return times_[row]; });
  Samples sorted;
  sorted.expect(size());
  for (const std::uint32_t row : order) sorted.push_back((*this)[row]);
  *this = std::move(sorted);
}

}  // namespace stackwire
