#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "profile/base/time.h"
#include "profile/model/column.h"
#include "profile/model/labels.h"

namespace stackwire {

/// A caller's id is always below its callees'.
enum class StackId : std::uint32_t { idle = 0 };

/// The index of an id's entry in its table.
template <class Id>
constexpr std::size_t index_of(Id id) {
  return static_cast<std::size_t>(id);
}

/// The `value` of a sample whose source knew only when it was taken.
inline constexpr std::int64_t kNoValue = INT64_MIN;

struct Sample {
  Timestamp time;
  StackId stack = StackId::idle;
  /// In a finished profile, how long the sample is drawn. In a batch, its meaning depends on
  /// `Pacing`. It is zero if the metric is not a time.
  Duration duration{};
  /// How many input samples this represents. It is 0 for a synthetic sample.
  std::uint64_t count = 1;
  /// The cost that the source reported, in the metric's unit: a period, a CPU delta or a size. It
  /// is negative only in a profile that is the difference of two.
  std::int64_t value = kNoValue;
  LabelSetId labels = LabelSetId::none;
  /// Whether the stack was truncated, and got its outer frames from an earlier sample.
  bool repaired = false;

  [[nodiscard]] Timestamp end() const { return time + duration; }
  /// The sample's cost: its value if it has one, and otherwise its duration.
  [[nodiscard]] std::int64_t weight() const { return value == kNoValue ? duration.count() : value; }
  bool operator==(const Sample&) const = default;
};

/// The part of `sample` that lies in `window`, with that part of its value. A sample is counted
/// where it was taken, so one that only reaches into the window has the count 0.
std::optional<Sample> clip(Sample sample, TimeRange window);

/// The samples of one thread in one metric, stored by column.
class Samples {
 public:
  class Iterator {
   public:
    Iterator(const Samples& samples, std::size_t row) : samples_(&samples), row_(row) {}
    [[gnu::always_inline]] Sample operator*() const { return (*samples_)[row_]; }
    void operator++() { ++row_; }
    bool operator==(const Iterator&) const = default;

   private:
    const Samples* samples_;
    std::size_t row_;
  };

  [[nodiscard]] std::size_t size() const { return times_.size(); }
  [[nodiscard]] bool empty() const { return times_.empty(); }
  [[nodiscard]] Iterator begin() const { return {*this, 0}; }
  [[nodiscard]] Iterator end() const { return {*this, size()}; }
  [[nodiscard]] Sample front() const { return (*this)[0]; }
  [[nodiscard]] Sample back() const { return (*this)[size() - 1]; }
  [[nodiscard]] const std::vector<Timestamp>& times() const { return times_; }
  [[nodiscard]] bool has_values() const { return values_.varies_from(0); }
  [[nodiscard]] bool has_labels() const { return labels_.varies_from(LabelSetId::none); }

  /// Whether every sample has the count 1, no value and no labels, and was not repaired.
  [[nodiscard]] bool are_plain() const;

  /// This is inlined so that the compiler drops the columns that the caller does not use.
  [[gnu::always_inline]] Sample operator[](std::size_t row) const {
    return {times_[row],  stacks_[row],  durations_[row], counts_[row], unpack_signed(values_[row]),
            labels_[row], repaired_[row]};
  }

  /// Reserves room for this many samples.
  void expect(std::size_t count);
  void push_back(const Sample& sample);
  /// Appends a sample for each time and stack, with the defaults for its other fields.
  void append(std::span<const Timestamp> times, std::span<const StackId> stacks);
  /// Samples with equal times keep their order.
  void sort_by_time();
  /// Copies the duration into the value of each sample that has no value.
  void state_durations_as_values();
  /// Replaces each sample's stack with its entry in `new_ids`.
  void replace_stacks(const std::vector<StackId>& new_ids);
  /// `durations` must have one entry for each sample.
  void set_durations(Column<Duration> durations) { durations_ = std::move(durations); }
  /// The size of the samples in memory.
  [[nodiscard]] std::size_t bytes() const;

 private:
  std::vector<Timestamp> times_;
  Column<StackId> stacks_;
  Column<Duration> durations_;
  Column<std::uint64_t> counts_;
  Column<std::uint64_t> values_;
  Column<LabelSetId> labels_;
  Column<bool> repaired_;
};

}  // namespace stackwire
