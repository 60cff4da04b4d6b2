#pragma once

#include <cstdint>
#include <vector>

#include "profile/base/time.h"
#include "profile/model/column.h"

namespace stackwire {

enum class FunctionId : std::uint32_t {};
/// A caller's id is always below its callees'.
enum class StackId : std::uint32_t { idle = 0 };
enum class TagId : std::uint32_t { none = 0 };

/// The place of an id's entry in its table.
template <class Id>
constexpr std::size_t index_of(Id id) {
  return static_cast<std::size_t>(id);
}

struct Sample {
  Timestamp time;
  StackId stack = StackId::idle;
  /// In a finished profile, how long the sample lasts. Before that, see `Pacing`.
  Duration duration{};
  /// How many of the input's samples this stands for. 0 for one that stackwire made up.
  std::uint64_t weight = 1;
  /// The line executing in the innermost frame, 1-based. 0 if unknown.
  std::uint32_t line = 0;
  TagId vm_tag = TagId::none;
  TagId user_tag = TagId::none;
  TagId fiber = TagId::none;
  /// Whether its stack was cut, and got its outer frames from an earlier sample.
  bool repaired = false;

  [[nodiscard]] Timestamp end() const { return time + duration; }
  bool operator==(const Sample&) const = default;
};

/// The samples of one thread, stored by column.
class Samples {
 public:
  class Iterator {
   public:
    Iterator(const Samples& samples, std::size_t row) : samples_(&samples), row_(row) {}
    Sample operator*() const { return (*samples_)[row_]; }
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
  [[nodiscard]] bool has_lines() const { return lines_.varies_from(0); }

  /// Whether each weighs 1, has no tag and was not repaired.
  [[nodiscard]] bool are_plain() const;

  /// Inlined, it reads only the columns that the caller uses.
  [[gnu::always_inline]] Sample operator[](std::size_t row) const {
    return {times_[row],   stacks_[row],    durations_[row], weights_[row], lines_[row],
            vm_tags_[row], user_tags_[row], fibers_[row],    repaired_[row]};
  }

  /// Spares the copies of growing to this many.
  void expect(std::size_t count);
  void push_back(const Sample& sample);
  /// Samples with equal times keep their order.
  void sort_by_time();
  /// One for each sample.
  void set_durations(Column<Duration> durations) { durations_ = std::move(durations); }
  /// The memory that the samples fill.
  [[nodiscard]] std::size_t bytes() const;

 private:
  std::vector<Timestamp> times_;
  Column<StackId> stacks_;
  Column<Duration> durations_;
  Column<std::uint64_t> weights_;
  Column<std::uint32_t> lines_;
  Column<TagId> vm_tags_;
  Column<TagId> user_tags_;
  Column<TagId> fibers_;
  Column<bool> repaired_;
};

}  // namespace stackwire
