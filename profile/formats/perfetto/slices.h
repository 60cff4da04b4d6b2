#pragma once

#include <span>

#include "profile/formats/trace/layout.h"
#include "profile/model/function_stacks.h"

namespace stackwire::perfetto {

/// Times are the output's microseconds. Both ends are rounded, so slices that meet still do.
struct Slice {
  FunctionId function{};
  std::int64_t start = 0;
  std::int64_t end = 0;
};

/// The flame chart of one thread, as slices in the order that Perfetto needs: by start, and callers
/// first. Each slice's end is looked up ahead, so none is held back until it closes.
class FlameChart {
 public:
  /// `depths` has the number of frames of each stack.
  FlameChart(TimeChart& chart, ThreadIndex thread, const FunctionStacks& stacks,
             const TraceLayout& layout, std::span<const std::uint32_t> depths);

  std::optional<Slice> next();

 private:
  /// Samples of one stack with no gap between them.
  struct Run {
    StackId stack = StackId::idle;
    /// The number of outer frames that this run shares with the previous one.
    std::uint32_t continued = 0;
    std::int64_t start = 0;
    std::int64_t end = 0;
    /// The next run that shares fewer frames with its predecessor.
    std::size_t next_shallower = 0;
  };

  [[nodiscard]] std::uint32_t common_depth(StackId a, StackId b) const;
  void open_slices(std::size_t run);

  const Profile& profile_;
  const FunctionStacks& stacks_;
  std::span<const std::uint32_t> depths_;
  /// The last run is empty, and ends all slices.
  std::vector<Run> runs_;
  std::size_t next_run_ = 0;
  /// Innermost first.
  std::vector<Slice> opened_;
};

std::vector<std::uint32_t> stack_depths(const Profile& profile);

}  // namespace stackwire::perfetto
