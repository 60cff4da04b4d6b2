#include "server/sources/dart/collections.h"

#include <algorithm>

#include "profile/formats/input/trace_event.h"

namespace stackwire::remote {
namespace {

struct CollectionEdge {
  std::uint64_t tid;
  bool begins;
  GarbageCollection collection;
};

std::vector<CollectionEdge> collection_edges(const Bytes& reply) {
  std::vector<CollectionEdge> edges;
  const auto read_event = [&](const TraceEvent& event, const auto& args) {
    // A collection is CollectNewGeneration or CollectOldGeneration. The other events of the VM's
    // "GC" timeline stream are phases inside those.
    if (!event.time || !event.name.starts_with("Collect") || !event.name.ends_with("Generation"))
      return;
    const Timestamp time(*event.time);
    CollectionEdge& edge = edges.emplace_back(CollectionEdge{
        event.tid, event.phase == "B", {.name = std::string(event.name), .time = {time, time}}});
    args([&](std::string_view key, json::Value value) {
      if (key == "isolateGroupId") edge.collection.isolate_group = json::text(value).value_or("");
    });
  };
  Input input("timeline", reply);
  json::read(input, [&](json::Value root) {
    json::with_field(root, "traceEvents",
                     [&](json::Value events) { for_each_event(events, read_event); });
  });
  std::ranges::stable_sort(edges, {},
                           [](const CollectionEdge& edge) { return edge.collection.time.start; });
  return edges;
}

}  // namespace

std::vector<GarbageCollection> CollectionFinder::read(const Bytes& reply) {
  std::vector<GarbageCollection> ended;
  const Timestamp known_until = read_until_;
  for (CollectionEdge& edge : collection_edges(reply)) {
    const Timestamp time = edge.collection.time.start;
    if (time <= known_until) continue;
    read_until_ = time;
    if (edge.begins) {
      begun_[edge.tid] = std::move(edge.collection);
    } else if (auto begun = begun_.extract(edge.tid)) {
      begun.mapped().time.end = time;
      ended.push_back(std::move(begun.mapped()));
    }
  }
  return ended;
}

}  // namespace stackwire::remote
