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
namespace {

/// The metric that is shown if it is in bytes, or else the first such that was not filtered out.
MetricId metric_in_bytes(const Selection& selection) {
  if (selection.metric().unit == Unit::bytes) return selection.metric_id();
  for (const MetricId metric : selection.kept_metrics()) {
    if (selection.profile()[metric].unit == Unit::bytes) return metric;
  }
  throw Error(fmt::format("a heapprofile holds bytes, and the metric {} is not in bytes",
                          selection.metric().name));
}

OutputGenerator heap_pieces(Selection selection, MetricId metric) {
  CallFrames frames(selection.profile(), CallFrames::Use::cpuprofile);
  CallTree tree(selection.profile(), frames);
  // These three go by a node's id.
  std::vector<std::int64_t> sizes;
  for (const ThreadIndex thread : selection.threads()) {
    selection.for_each_sample(thread, metric, [&](const Sample& sample) {
      if (cost_of(sample).amount <= 0) return;
      const CallTree::NodeId node = tree.node_for(sample.stack);
      sizes.resize(tree.nodes().size() + 1);
      sizes[node] += sample.worth();
    });
  }
  sizes.resize(tree.nodes().size() + 1);
  std::vector<CallTree::NodeId> first_child(sizes.size());
  std::vector<CallTree::NodeId> next_sibling(sizes.size());
  for (const CallTree::Node& node : tree.nodes()) {
    if (!node.hidden && node.id != CallTree::kIdle)
      next_sibling[node.id] = std::exchange(first_child[node.parent], node.id);
  }

  JsonWriter out;
  out.open_object().key("head");
  for (CallTree::NodeId id = CallTree::kRoot; id != 0;) {
    out.open_object().key("callFrame").raw(tree.nodes()[id - 1].call_frame);
    out.key("selfSize").number(sizes[id]).key("id").number(id).key("children").open_array();
    if (out.size() >= kPieceBytes) co_yield out.take();
    if (first_child[id] != 0) {
      id = first_child[id];
      continue;
    }
    for (; id != 0 && next_sibling[id] == 0; id = tree.nodes()[id - 1].parent) out.close().close();
    if (id != 0) out.close().close().new_line();
    id = next_sibling[id];
  }
  co_yield out.key("samples").open_array().finish() + '\n';
}

}  // namespace

OutputGenerator write_heap_profile(Selection selection) {
  const MetricId metric = metric_in_bytes(selection);
  return heap_pieces(std::move(selection), metric);
}

}  // namespace stackwire
