#include "profile/formats/pprof/go_heap.h"

#include <map>

#include "profile/formats/pprof/fields.h"
#include "profile/model/copy.h"

namespace stackwire::pprof {
namespace {

/// Adds up a recording's bytes by metric, process name, cgroup, stack and labels. There is no label
/// for a pid or a thread: a store subtracts one scrape from the next, and needs their rows to
/// match.
class HeapSums {
 public:
  explicit HeapSums(const Profile& recorded) : recorded_(recorded), copier_(builder_, recorded) {
    for (const std::string_view name :
         {kAllocSpaceMetric, kInuseSpaceMetric, kResidentGrowthMetric}) {
      if (recorded.find_metric(name)) builder_.metric({std::string(name), Unit::bytes, "bytes"});
    }
  }

  [[nodiscard]] const Batch& draft() const { return builder_.draft(); }

  void add(std::string_view name, const Thread& thread, StackId stack, LabelSetId labels,
           std::int64_t bytes) {
    const std::optional<MetricId> metric = draft().find_metric(name);
    if (!metric || bytes == 0) return;
    labels = copier_.copy_labels(labels);
    const Process& process = recorded_[thread.process];
    for (const auto& [key, value] : {std::pair(kProcessLabel, process.name),
                                     {kCgroupLabel, process.cgroup},
                                     {kContainerLabel, process.container()}}) {
      if (draft().label_value(labels, key).empty())
        labels = builder_.with_label(labels, key, value);
    }
    std::int64_t& sum = sums_[{*metric, copier_.copy_stack(stack), labels}];
    sum = std::clamp(sum + bytes, -kMaxTotal, kMaxTotal);
  }

  Profile finish(PprofHeader header) && {
    const ThreadIndex thread = builder_.thread(builder_.process(0), 0, Pacing::stated);
    for (const auto& [key, bytes] : sums_) {
      const auto [metric, stack, labels] = key;
      if (bytes != 0)
        builder_.add_sample(thread, metric, {.stack = stack, .value = bytes, .labels = labels});
    }
    for (const Diagnostic& notice : recorded_.notices()) header.comments.push_back(notice.text);
    builder_.set_pprof_header(std::move(header));
    return std::move(builder_).finish();
  }

 private:
  const Profile& recorded_;
  ProfileBuilder builder_{Clock::none};
  StackCopier copier_;
  std::map<std::tuple<MetricId, StackId, LabelSetId>, std::int64_t> sums_;
};

}  // namespace

std::optional<Profile> go_heap_profile(const Profile& recorded, const HeapQuestion& question,
                                       std::chrono::system_clock::time_point now) {
  HeapSums sums(recorded);
  if (sums.draft().metrics.empty()) return std::nullopt;
  const Timestamp from = question.time ? question.time->start : Timestamp::min();
  bool has_heap = false;
  for (const Thread& thread : recorded.threads) {
    for (const Block& block : thread.blocks) {
      if (block.kind != BlockKind::heap || block.bytes <= 0) continue;
      has_heap = true;
      const bool is_live =
          block.released == kStillHeld || (block.is_leaked && question.counts_leaks);
      const int change = (is_live ? 1 : 0) - (block.is_held_at(from) ? 1 : 0);
      sums.add(kInuseSpaceMetric, thread, block.stack, block.labels, change * block.bytes);
      if (block.allocated > from)
        sums.add(kAllocSpaceMetric, thread, block.stack, block.labels, block.bytes);
    }
    for (std::size_t i = 0; i < thread.streams.size(); ++i) {
      const std::string& name = recorded.metrics[i].name;
      if (!sums.draft().find_metric(name) || (is_block_metric(name) && !thread.blocks.empty()))
        continue;
      has_heap |= is_block_metric(name) && !thread.streams[i].empty();
      for (const Sample sample : thread.streams[i]) {
        if (sample.time > from)
          sums.add(name, thread, sample.stack, sample.labels, sample.weight());
      }
    }
  }
  const bool has_only_growth = !has_heap && recorded.find_metric(kResidentGrowthMetric);
  const Duration date = now.time_since_epoch();
  return std::move(sums).finish(
      {.time_nanos = date.count(),
       .duration_nanos = question.time.value_or(TimeRange{}).length().count(),
       .period_type = "space",
       .period_unit = "bytes",
       .period = 512 << 10,
       .default_sample_type =
           std::string(has_only_growth ? kResidentGrowthMetric : question.default_metric)});
}

}  // namespace stackwire::pprof
