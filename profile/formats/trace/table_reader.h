#pragma once

#include <map>

#include "profile/formats/input/json.h"
#include "profile/model/builder.h"

namespace stackwire {

/// Reads back the tables that `TraceTableWriter` wrote. Their events may come in any order.
class TraceTableReader {
 public:
  explicit TraceTableReader(ProfileBuilder& builder) : builder_(builder) {}

  /// Takes `args.stackwire` of a `stackwire_table` event.
  void read_event(json::Value ours);
  /// Joins the rows of all events. Call it before `stack` and `label_set`.
  void resolve();

  /// Returns `nullopt` if the trace lacks the entry, or an entry that it refers to.
  [[nodiscard]] std::optional<StackId> stack(std::int64_t number) const {
    return entry(stacks_, number);
  }
  [[nodiscard]] std::optional<LabelSetId> label_set(std::int64_t number) const {
    return entry(label_sets_, number);
  }

 private:
  /// Indexed by the row numbers of the trace.
  template <class Id>
  using Table = std::vector<std::optional<Id>>;

  /// What one event holds. Only one of the lists has rows.
  struct Part {
    std::int64_t first = 0;
    std::vector<CodeMapping> mappings;
    Table<FunctionId> functions;
    std::vector<std::int64_t> locations, stacks;
    Table<LabelSetId> label_sets;
  };

  template <class Id>
  static std::optional<Id> entry(const Table<Id>& table, std::int64_t number) {
    const auto index = static_cast<std::size_t>(number);
    return index < table.size() ? table[index] : std::nullopt;
  }
  LabelSetId read_label_set(json::Value labels);
  std::optional<LocationId> make_location(std::span<const std::int64_t> row);
  std::optional<StackId> make_stack(std::span<const std::int64_t> row);

  ProfileBuilder& builder_;
  std::vector<Part> parts_;
  Table<MappingId> mappings_ = {MappingId::none};
  Table<FunctionId> functions_ = Table<FunctionId>(1);
  Table<LocationId> locations_ = Table<LocationId>(1);
  Table<StackId> stacks_ = {StackId::idle};
  Table<LabelSetId> label_sets_ = {LabelSetId::none};
};

/// Reads an array of integers. An item of another type reads as -1, so that the others keep their
/// indexes.
std::vector<std::int64_t> read_integers(json::Value array);

/// Converts microseconds from a file, and clamps them so that sums cannot overflow.
Duration stored_length(std::int64_t microseconds);

}  // namespace stackwire
