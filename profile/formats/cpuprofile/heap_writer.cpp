// https://chromedevtools.github.io/devtools-protocol/v8/HeapProfiler/#type-SamplingHeapProfile

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "profile/base/error.h"
#include "profile/formats/cpuprofile/call_frames.h"
#include "profile/formats/cpuprofile/call_tree.h"
#include "profile/formats/cpuprofile/cpuprofile.h"
#include "profile/query/totals.h"
#include "profile/render/json_writer.h"

namespace stackwire {

std::optional<MetricId> metric_for_heap_profile(const Selection& selection) {
  if (selection.metric().unit == Unit::bytes) return selection.metric_id();
  const Profile& profile = selection.profile();
  std::vector<MetricId> metrics = selection.kept_metrics();
  std::erase_if(metrics, [&](MetricId metric) { return profile[metric].unit != Unit::bytes; });
  if (metrics.empty()) return std::nullopt;
  return std::ranges::min(metrics, {}, [&](MetricId metric) {
    const bool is_recorded = std::ranges::any_of(selection.threads(), [&](ThreadIndex thread) {
      return selection.is_given_by_blocks(thread, metric) ||
             !profile[thread].samples(metric).empty();
    });
    return std::pair(!is_recorded, profile[metric].name != kInuseSpaceMetric);
  });
}

HeapBranch heap_branch(const Selection& selection, MetricId metric) {
  HeapBranch branch;
  for (const ThreadIndex thread : selection.threads()) {
    selection.for_each_sample(thread, metric, [&](const Sample& sample) {
      if (cost_of(sample).amount > 0) branch.sizes.emplace_back(sample.stack, sample.weight());
    });
  }
  return branch;
}

OutputGenerator write_heap_branches(const Profile& profile, std::vector<HeapBranch> branches,
                                    std::string metric) {
  CallFrames frames(profile, CallFrames::Use::cpuprofile);
  CallTree tree(profile, frames);
  // `sizes`, `first_child` and `next_sibling` are indexed by node id.
  std::vector<std::int64_t> sizes;
  for (const HeapBranch& branch : branches) {
    if (branch.sizes.empty()) continue;
    if (!branch.heading.empty()) tree.start_branch(branch.heading);
    for (const auto& [stack, bytes] : branch.sizes) {
      if (stack == StackId::idle) continue;
      const CallTree::NodeId node = tree.node_for(stack);
      sizes.resize(tree.size() + 1);
      sizes[node] = std::min(sizes[node] + bytes, kMaxTotal);
    }
  }
  sizes.resize(tree.size() + 1);
  std::vector<CallTree::NodeId> first_child(sizes.size());
  std::vector<CallTree::NodeId> next_sibling(sizes.size());
  for (CallTree::NodeId id = CallTree::kRoot; id <= tree.size(); ++id) {
    const CallTree::Node node = tree[id];
    if (!node.hidden && node.id != CallTree::kIdle)
      next_sibling[node.id] = std::exchange(first_child[node.parent], node.id);
  }

  JsonWriter out;
  out.open_object().key("head");
  for (CallTree::NodeId id = CallTree::kRoot; id != 0;) {
    out.open_object().key("callFrame").raw(tree[id].call_frame);
    out.key("selfSize").number(sizes[id]).key("id").number(id).key("children").open_array();
    if (out.size() >= kPieceBytes) co_yield out.take();
    if (first_child[id] != 0) {
      id = first_child[id];
      continue;
    }
    for (; id != 0 && next_sibling[id] == 0; id = tree[id].parent) out.close().close();
    if (id != 0) out.close().close().new_line();
    id = next_sibling[id];
  }
  // The format holds live bytes by default, so only a different metric is stated.
  if (metric != kInuseSpaceMetric) out.key("stackwireMetric").value(metric);
  co_yield out.key("samples").open_array().finish() + '\n';
}

OutputGenerator write_heap_profile(Selection selection) {
  const std::optional<MetricId> metric = metric_for_heap_profile(selection);
  if (!metric) {
    throw Error(
        fmt::format("the heapprofile format needs a metric in bytes, but {} is not in bytes",
                    selection.metric().name));
  }
  // A selection that hides frames owns its profile.
  const auto held = std::make_shared<const Selection>(std::move(selection));
  return write_heap_branches(held->profile(), {heap_branch(*held, *metric)},
                             held->profile()[*metric].name)
      .holding(held);
}

}  // namespace stackwire
