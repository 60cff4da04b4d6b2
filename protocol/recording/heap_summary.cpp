#include "protocol/recording/heap_summary.h"

#include <algorithm>
#include <map>
#include <utility>

#include "profile/model/copy.h"
#include "profile/model/heap_history.h"

namespace stackwire {
namespace {

const Samples& growth_of(const Batch& batch, const Thread& thread) {
  return thread.samples(batch.find_metric(kResidentGrowthMetric).value_or(MetricId(kMaxMetrics)));
}

bool has_memory(const Batch& batch) {
  return std::ranges::any_of(batch.diagnostics, is_about_memory) ||
         std::ranges::any_of(batch.threads, [&](const Thread& thread) {
           return !thread.blocks.empty() || !growth_of(batch, thread).empty();
         });
}

/// Copies individual blocks and samples of a batch into a builder, with only the threads that they
/// need.
class MemoryCopier {
 public:
  MemoryCopier(ProfileBuilder& builder, const Batch& batch)
      : builder_(builder), batch_(batch), stacks_(builder, batch) {
    for (const Metric& metric : batch.metrics) {
      if (is_block_metric(metric.name) || metric.name == kResidentGrowthMetric)
        builder.metric(metric);
    }
    for (const Diagnostic& diagnostic : batch.diagnostics) {
      if (is_about_memory(diagnostic)) builder.warn(diagnostic);
    }
  }

  void add(const Thread& thread, Block block) {
    block.stack = stacks_.copy_stack(block.stack);
    block.labels = stacks_.copy_labels(block.labels);
    builder_.add_block(copy_of(thread), block);
  }

  void add_growth(const Thread& thread, Sample sample) {
    sample.stack = stacks_.copy_stack(sample.stack);
    sample.labels = stacks_.copy_labels(sample.labels);
    builder_.add_sample(copy_of(thread),
                        builder_.metric({std::string(kResidentGrowthMetric), Unit::bytes}), sample);
  }

 private:
  ThreadIndex copy_of(const Thread& thread) {
    if (std::exchange(last_thread_, &thread) == &thread) return last_copy_;
    const Process& process = batch_[thread.process];
    const ProcessIndex copy = builder_.process(process.pid);
    builder_.set_name(copy, process.name);
    builder_.set_subject(copy, process.subject);
    builder_.set_cgroup(copy, process.cgroup);
    last_copy_ = builder_.thread(copy, thread.tid, thread.pacing);
    builder_.set_name(last_copy_, thread.name);
    return last_copy_;
  }

  ProfileBuilder& builder_;
  const Batch& batch_;
  StackCopier stacks_;
  const Thread* last_thread_ = nullptr;
  ThreadIndex last_copy_{};
};

/// Maps all threads with the same process name and thread name to the first such thread. That
/// bounds the summary of a program that keeps starting new ones.
class Namesakes {
 public:
  const Thread& first_like(const Batch& batch, const Thread& thread) {
    constexpr std::size_t kMostNames = 256;
    const Names names(batch[thread.process].name, thread.name);
    if (first_.size() < kMostNames) first_.try_emplace(names, &thread);
    // Names may contain a serial number, so the nearest name most likely belongs to the same pool.
    const auto nearest = first_.upper_bound(names);
    return *(nearest == first_.begin() ? nearest : std::prev(nearest))->second;
  }

 private:
  using Names = std::pair<std::string_view, std::string_view>;
  std::map<Names, const Thread*> first_;
};

SharedBatch shared_with_blocks_joined(ProfileBuilder builder) {
  Batch batch = std::move(builder).take_batch();
  join_blocks(batch);
  for (Thread& thread : batch.threads) thread.blocks.shrink_to_fit();
  return std::make_shared<const Batch>(std::move(batch));
}

SharedBatch held_part(const Batch& all) {
  ProfileBuilder builder(Clock::monotonic);
  MemoryCopier copier(builder, all);
  for (const Thread& thread : all.threads) {
    for (const Block& block : thread.blocks) {
      if (block.released == kStillHeld) copier.add(thread, block);
    }
  }
  return shared_with_blocks_joined(std::move(builder));
}

SharedBatch totals_of_the_rest(const Batch& all) {
  ProfileBuilder builder(Clock::monotonic);
  MemoryCopier copier(builder, all);
  Namesakes namesakes;
  // Blocks with the same time are merged. Using a recent time keeps the recording's span short, and
  // so its time grid fine.
  Timestamp last_release = kAllTime.start;
  for (const Thread& thread : all.threads) {
    for (const Block& block : thread.blocks) {
      if (block.released != kStillHeld) last_release = std::max(last_release, block.released);
    }
  }
  std::map<std::tuple<const Thread*, StackId, LabelSetId>, Sample> growth;
  for (const Thread& thread : all.threads) {
    for (Block block : thread.blocks) {
      if (block.released == kStillHeld) continue;
      block.allocated = block.released = last_release;
      block.is_leaked = false;
      copier.add(namesakes.first_like(all, thread), block);
    }
    for (const Sample sample : growth_of(all, thread)) {
      const auto [sum, is_first] = growth.try_emplace(
          {&namesakes.first_like(all, thread), sample.stack, sample.labels}, sample);
      if (is_first) continue;
      sum->second.value += sample.value;
      sum->second.count += sample.count;
    }
  }
  for (const auto& [key, sum] : growth) copier.add_growth(*std::get<const Thread*>(key), sum);
  return shared_with_blocks_joined(std::move(builder));
}

}  // namespace

void copy_blocks(ProfileBuilder& builder, const Batch& batch, TimeRange window,
                 Timestamp last_allocation) {
  MemoryCopier copier(builder, batch);
  for (const Thread& thread : batch.threads) {
    for (const Block& block : thread.blocks) {
      const std::optional<Block> part = clip(block, window);
      if (part && part->allocated <= last_allocation) copier.add(thread, *part);
    }
  }
}

Batch joined_memory(std::span<const SharedBatch> batches, TimeRange window) {
  ProfileBuilder builder(Clock::monotonic);
  for (const SharedBatch& batch : batches) {
    copy_blocks(builder, *batch, window);
    MemoryCopier copier(builder, *batch);
    for (const Thread& thread : batch->threads) {
      for (const Sample sample : growth_of(*batch, thread)) {
        if (window.contains(sample.time)) copier.add_growth(thread, sample);
      }
    }
  }
  Batch joined = std::move(builder).take_batch();
  join_blocks(joined);
  return joined;
}

SharedBatch end_of_heap(std::span<const SharedBatch> batches, Timestamp time) {
  const Batch held = joined_memory(batches, {time, kAllTime.end});
  ProfileBuilder builder(Clock::monotonic);
  MemoryCopier copier(builder, held);
  for (const Thread& thread : held.threads) {
    for (Block block : thread.blocks) {
      if (block.released != kStillHeld) continue;
      copier.add(thread, block.cancellation());
      block.released = std::max(time, block.allocated);
      block.is_leaked = true;
      copier.add(thread, block);
    }
  }
  return shared_with_blocks_joined(std::move(builder));
}

void HeapSummary::add(SharedBatch batch) {
  if (!has_memory(*batch)) return;
  unfolded_bytes_ += batch->bytes();
  unfolded_.push_back(std::move(batch));
}

bool HeapSummary::is_worth_folding() const {
  return unfolded_bytes_ > std::max(folded_bytes_, std::size_t{256} << 10);
}

void HeapSummary::fold() {
  const Batch all = joined_memory(batches(true), kAllTime);
  SharedBatch totals = totals_of_the_rest(all);
  held_ = held_part(all);
  totals_ = std::move(totals);
  unfolded_.clear();
  unfolded_bytes_ = 0;
  folded_bytes_ = held_->bytes() + totals_->bytes();
}

std::vector<SharedBatch> HeapSummary::batches(bool with_totals) const {
  std::vector<SharedBatch> all;
  if (with_totals) all.push_back(totals_);
  all.push_back(held_);
  all.insert(all.end(), unfolded_.begin(), unfolded_.end());
  return all;
}

}  // namespace stackwire
