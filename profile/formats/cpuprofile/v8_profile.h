#pragma once

#include "profile/formats/cpuprofile/sample_lists.h"
#include "profile/formats/cpuprofile/v8_nodes.h"
#include "profile/formats/input/number_list.h"

namespace stackwire {

/// One CDP `Profile` object: the content of a `.cpuprofile`.
class V8Profile {
 public:
  V8Profile(Input& input, ProfileBuilder& builder) : input_(input), builder_(builder) {}

  void read(json::Value profile);
  /// Reads an input that is just one profile. Its two arrays are read on threads of their own.
  void read(const SampleLists& lists);
  [[nodiscard]] Pacing pacing() const { return is_timed() ? Pacing::marks_idle : Pacing::stated; }
  void add_to(ThreadIndex thread);

 private:
  [[nodiscard]] bool is_timed() const { return !deltas_.empty() || !timestamps_.empty(); }
  /// Reads the field if it is one of the arrays with an item for each sample.
  void read_list(std::string_view key, json::Value array);
  [[nodiscard]] std::int64_t node_at(std::size_t row) const {
    return samples_[row].value_or(INT64_MIN);
  }
  [[nodiscard]] std::uint32_t line_at(std::size_t row) const {
    return row < lines_.size() ? static_cast<std::uint32_t>(*lines_[row]) : 0;
  }
  std::optional<StackId> stack_at(std::int64_t node, std::uint32_t line);
  void spread_line_ticks();
  void add_timed(ThreadIndex thread);
  void add_untimed(ThreadIndex thread);

  Input& input_;
  ProfileBuilder& builder_;
  NodeTable nodes_;
  V8TicksByNode ticks_;
  bool is_tree_ = false;
  std::optional<Duration> start_, end_;
  NumberList samples_, lines_;
  /// In nanoseconds.
  NumberList deltas_, timestamps_;
};

}  // namespace stackwire
