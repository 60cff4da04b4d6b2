#pragma once

#include "profile/base/output_generator.h"
#include "profile/formats/cpuprofile/call_frames.h"
#include "profile/formats/trace/layout.h"

namespace stackwire {

/// Writes what DevTools' nodes cannot hold: the lines and addresses of callers, labels other than
/// the tags, and the samples of every metric that is not drawn as it is.
/// docs/internals/trace-format.md has the layout. The tables hold only the entries that are used,
/// numbered anew.
class TraceTableWriter {
 public:
  TraceTableWriter(const TimeChart& chart, const TraceLayout& layout);

  /// Whether the chunks need `stack_number` or `label_set_number` to be read back without loss.
  [[nodiscard]] bool chunks_need_stacks() const { return chunks_need_stacks_; }
  [[nodiscard]] bool chunks_need_labels() const { return chunks_need_labels_; }
  /// The idle stack and the empty set are 0.
  [[nodiscard]] std::int64_t stack_number(StackId stack) const { return stacks_.of(stack); }
  [[nodiscard]] std::int64_t label_set_number(LabelSetId set) const { return label_sets_.of(set); }

  /// Yields the `stackwire_table` events.
  OutputGenerator table_events(CallFrames& frames) const;
  /// Yields the `thread_samples` events of a thread.
  [[nodiscard]] OutputGenerator sample_events(ThreadIndex thread) const;

 private:
  /// Numbers the used entries of one of the model's tables from 1, in their order.
  template <class Id>
  class Numbering {
   public:
    void use(Id id) {
      if (numbers_.size() <= index_of(id)) numbers_.resize(index_of(id) + 1);
      numbers_[index_of(id)] = 1;
    }
    /// Call this once, after the last `use`.
    void assign() {
      std::uint32_t count = 0;
      for (std::uint32_t& number : numbers_) number = number == 0 ? 0 : ++count;
    }
    /// Returns 0 for an entry that is not used.
    [[nodiscard]] std::uint32_t of(Id id) const {
      return index_of(id) < numbers_.size() ? numbers_[index_of(id)] : 0;
    }
    /// One more than the highest id that is used.
    [[nodiscard]] std::size_t end() const { return numbers_.size(); }

   private:
    std::vector<std::uint32_t> numbers_;
  };

  [[nodiscard]] bool is_in_chunks(ThreadIndex thread, MetricId metric) const;
  void use_entries_of(ThreadIndex thread);
  void number_entries();
  template <class Id, class WriteRow>
  static OutputGenerator rows_of(std::string_view table, const Numbering<Id>& used,
                                 WriteRow write_row);

  const TimeChart& chart_;
  const Profile& profile_;
  const TraceLayout& layout_;
  bool chunks_need_stacks_ = false;
  bool chunks_need_labels_ = false;
  Numbering<MappingId> mappings_;
  Numbering<FunctionId> functions_;
  Numbering<LocationId> locations_;
  Numbering<StackId> stacks_;
  Numbering<LabelSetId> label_sets_;
};

}  // namespace stackwire
