#include "profile/formats/perfetto/slices.h"

#include <algorithm>
#include <utility>

namespace stackwire::perfetto {
namespace {

/// A CPU sample is drawn up to the next one, which is slightly more or less than its weight.
/// Perfetto adds up the lengths of slices, so here each sample lasts exactly its weight, and its
/// start is moved instead.
class ExactLengths {
 public:
  TimeRange place(const Sample& sample) {
    const Duration weight(std::max<std::int64_t>(sample.weight(), 0));
    const bool touches = std::exchange(drawn_until_, sample.end()) == sample.time;
    // Adjacent samples stay adjacent, unless this one would then start early by more than twice its
    // length.
    const Timestamp start =
        touches && (sample.time - end_) / 2 <= weight ? end_ : std::max(sample.time, end_);
    end_ = start + weight;
    return {start, end_};
  }

 private:
  Timestamp drawn_until_ = Timestamp::min();
  Timestamp end_ = Timestamp::min();
};

}  // namespace

std::vector<std::uint32_t> stack_depths(const Profile& profile) {
  std::vector<std::uint32_t> depths(profile.stacks.size());
  for (std::size_t stack = 1; stack < depths.size(); ++stack) {
    depths[stack] = depths[index_of(profile.stacks[stack].caller)] + 1;
  }
  return depths;
}

FlameChart::FlameChart(TimeChart& chart, ThreadIndex thread, const FunctionStacks& stacks,
                       const TraceLayout& layout, std::span<const std::uint32_t> depths)
    : profile_(chart.profile()), stacks_(stacks), depths_(depths) {
  ExactLengths lengths;
  for (Sample sample : chart.samples(thread)) {
    if (sample.stack == StackId::idle) continue;
    sample.stack = stacks(sample.stack);
    const TimeRange time =
        chart.shows_real_time() ? lengths.place(sample) : TimeRange{sample.time, sample.end()};
    const std::int64_t start = layout.time(time.start);
    const std::int64_t end = layout.time(time.end);
    if (start == end) continue;
    const bool adjoins = !runs_.empty() && runs_.back().end == start;
    if (adjoins && runs_.back().stack == sample.stack) {
      runs_.back().end = end;
    } else {
      runs_.push_back(
          {sample.stack, adjoins ? common_depth(runs_.back().stack, sample.stack) : 0, start, end});
    }
  }
  runs_.emplace_back();
  for (std::size_t i = runs_.size() - 1; i-- > 0;) {
    if (runs_[i].continued == 0) continue;
    std::size_t next = i + 1;
    while (runs_[next].continued >= runs_[i].continued) next = runs_[next].next_shallower;
    runs_[i].next_shallower = next;
  }
}

std::uint32_t FlameChart::common_depth(StackId a, StackId b) const {
  while (a != b) {
    StackId& later = a > b ? a : b;  // A caller's id is below its callees'.
    later = stacks_.caller_of(later);
  }
  return depths_[index_of(a)];
}

void FlameChart::open_slices(std::size_t run) {
  std::size_t closer = run + 1;
  for (StackId stack = runs_[run].stack; depths_[index_of(stack)] > runs_[run].continued;
       stack = profile_[stack].caller) {
    while (runs_[closer].continued >= depths_[index_of(stack)]) {
      closer = runs_[closer].next_shallower;
    }
    opened_.push_back({profile_.function_of(stack), runs_[run].start, runs_[closer - 1].end});
  }
}

std::optional<Slice> FlameChart::next() {
  while (opened_.empty() && next_run_ < runs_.size()) open_slices(next_run_++);
  if (opened_.empty()) return std::nullopt;
  const Slice outermost = opened_.back();
  opened_.pop_back();
  return outermost;
}

}  // namespace stackwire::perfetto
