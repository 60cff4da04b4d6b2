#include "profile/model/samples.h"

#include <algorithm>
#include <numeric>

namespace stackwire {

void Samples::expect(std::size_t count) {
  times_.reserve(count);
  stacks_.expect(count);
  lines_.expect(count);
}

[[gnu::flatten]] void Samples::push_back(const Sample& sample) {
  const std::size_t row = size();
  times_.push_back(sample.time);
  stacks_.append(row, sample.stack);
  durations_.append(row, sample.duration);
  weights_.append(row, sample.weight);
  lines_.append(row, sample.line);
  vm_tags_.append(row, sample.vm_tag);
  user_tags_.append(row, sample.user_tag);
  fibers_.append(row, sample.fiber);
  repaired_.append(row, sample.repaired);
}

bool Samples::are_plain() const {
  return !weights_.varies_from(1) && !vm_tags_.varies_from(TagId::none) &&
         !user_tags_.varies_from(TagId::none) && !fibers_.varies_from(TagId::none) &&
         !repaired_.varies_from(false);
}

std::size_t Samples::bytes() const {
  return times_.size() * sizeof(Timestamp) + stacks_.bytes() + durations_.bytes() +
         weights_.bytes() + lines_.bytes() + vm_tags_.bytes() + user_tags_.bytes() +
         fibers_.bytes() + repaired_.bytes();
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
