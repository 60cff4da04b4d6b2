#pragma once

#include <span>

#include "profile/query/selection.h"

namespace stackwire {

/// A number of samples, and their cost in the metric's unit.
struct Cost {
  std::uint64_t samples = 0;
  std::int64_t amount = 0;

  Cost& operator+=(const Cost& other) {
    samples += other.samples;
    amount += other.amount;
    return *this;
  }
  [[nodiscard]] bool is_zero() const { return samples == 0 && amount == 0; }
};

/// An idle sample is counted, but has no cost.
inline Cost cost_of(const Sample& sample) {
  return {sample.count, sample.stack == StackId::idle ? 0 : sample.weight()};
}

struct SelfAndTotal {
  /// The cost of the samples in which it is the innermost frame.
  Cost self;
  /// The cost of the samples that contain it. Each counts once, however deep the recursion.
  Cost total;
};

/// Says in which row of a table each function of a profile is counted.
struct FunctionRows {
  /// By `FunctionId`.
  std::vector<std::uint32_t> row_of;
  /// The function that each row shows.
  std::vector<Function> rows;
};

/// A function without its script id and its linker's name, because each worker and process numbers
/// its scripts anew.
FunctionView identity_of(const Function& function);

/// Gives a row to each distinct `identity_of` a function.
FunctionRows rows_by_function(const Profile& profile);

/// The self cost of each stack, by `StackId`.
std::vector<Cost> stack_costs(const Selection& selection);

/// The row of a stack that `costs_by_key` counts nowhere.
inline constexpr std::uint32_t kNoKey = UINT32_MAX;

/// Adds up the result of `stack_costs` by a key that each stack's innermost frame has, such as its
/// function or its line. The work does not grow with the depth of the stacks.
std::vector<SelfAndTotal> costs_by_key(const Profile& profile, std::span<const Cost> self,
                                       std::span<const std::uint32_t> key_of_stack,
                                       std::size_t keys);

/// Calls `costs_by_key` with each function's row as the key.
std::vector<SelfAndTotal> row_costs(const Profile& profile, std::span<const Cost> self,
                                    std::span<const std::uint32_t> row_of, std::size_t rows);
inline std::vector<SelfAndTotal> row_costs(const Profile& profile, std::span<const Cost> self,
                                           const FunctionRows& table) {
  return row_costs(profile, self, table.row_of, table.rows.size());
}

/// The total cost of the selected samples of a metric.
std::int64_t total_of(const Selection& selection, MetricId metric);
std::int64_t total_of(const Selection& selection, ThreadIndex thread, MetricId metric);

/// The number of samples really taken per second of CPU time. It is 0 for other metrics, and if
/// there are too few samples to tell.
std::int64_t measured_rate(const Metric& metric, std::uint64_t samples, std::int64_t total);

}  // namespace stackwire
