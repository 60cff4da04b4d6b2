// https://chromedevtools.github.io/devtools-protocol/v8/HeapProfiler/
// stackwire reads no heap. DevTools' Memory panel hangs on an error, so each of its buttons gets a
// result whose one row says so.

#include "profile/render/json_writer.h"
#include "protocol/domains/domain.h"

namespace stackwire::cdp {
namespace heap_profiler {
namespace {

constexpr const char* kNoHeap =
    "stackwire reads no heap. For resident memory, tick Memory in the Performance panel.";

/// A snapshot in V8's format, with a root that holds one object, whose name is the string 1.
/// DevTools reads it as a stream, and needs the members in this order.
std::string snapshot_without_heap() {
  const OrderedJson node_types = {"hidden",  "array",  "string", "object", "code",
                                  "closure", "regexp", "number", "native", "synthetic"};
  const OrderedJson edge_types = {"context", "element",  "property", "internal",
                                  "hidden",  "shortcut", "weak"};
  const OrderedJson meta = {{"node_fields", {"type", "name", "id", "self_size", "edge_count"}},
                            {"node_types", {node_types, "string", "number", "number", "number"}},
                            {"edge_fields", {"type", "name_or_index", "to_node"}},
                            {"edge_types", {edge_types, "string_or_number", "node"}}};
  return json_text({{"snapshot", {{"meta", meta}, {"node_count", 2}, {"edge_count", 1}}},
                    {"nodes", {9, 0, 1, 0, 1, 3, 1, 3, 1, 0}},
                    {"edges", {1, 1, 5}},
                    {"strings", OrderedJson::array({"", kNoHeap})}});
}

ResultText take_snapshot(MethodCall& call) {
  say_in_console(call, "warning", kNoHeap);
  call.emit("HeapProfiler.reportHeapSnapshotProgress",
            {{"done", 1}, {"total", 1}, {"finished", true}});
  call.emit("HeapProfiler.addHeapSnapshotChunk", {{"chunk", snapshot_without_heap()}});
  return kDone;
}

ResultText sampling_profile(MethodCall& /*call*/) {
  const auto node = [](int id, const char* name, int size, const Json& children) -> Json {
    const Json frame = {{"functionName", name},
                        {"scriptId", "0"},
                        {"url", ""},
                        {"lineNumber", -1},
                        {"columnNumber", -1}};
    return {{"id", id}, {"callFrame", frame}, {"selfSize", size}, {"children", children}};
  };
  const Json root = node(1, "(root)", 0, Json::array({node(2, kNoHeap, 1, Json::array())}));
  return to_text({{"profile", {{"head", root}, {"samples", Json::array()}}}});
}

ResultText collect_garbage(MethodCall& call) {
  constexpr const char* kRefusal = "stackwire cannot make a program collect its garbage.";
  say_in_console(call, "warning", kRefusal);
  throw ProtocolError(ErrorCode::server_error, kRefusal);
}

constexpr std::array kMethods = {
    Method{"collectGarbage", collect_garbage},        Method{"enable", accept},
    Method{"getSamplingProfile", sampling_profile},   Method{"startSampling", accept},
    Method{"startTrackingHeapObjects", accept},       Method{"stopSampling", sampling_profile},
    Method{"stopTrackingHeapObjects", take_snapshot}, Method{"takeHeapSnapshot", take_snapshot}};
constexpr std::array<std::string_view, 2> kEvents = {"addHeapSnapshotChunk",
                                                     "reportHeapSnapshotProgress"};

}  // namespace
}  // namespace heap_profiler

constinit const Domain kHeapProfilerDomain{"HeapProfiler", heap_profiler::kMethods,
                                           heap_profiler::kEvents, ServedOn::page};

}  // namespace stackwire::cdp
