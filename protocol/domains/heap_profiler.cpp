// https://chromedevtools.github.io/devtools-protocol/v8/HeapProfiler/
// stackwire samples allocations, and takes no snapshots. DevTools' Memory panel hangs on an error,
// so what cannot be served gets a result whose one row says why.

#include "profile/base/error.h"
#include "profile/query/totals.h"
#include "profile/render/json_writer.h"
#include "protocol/domains/domain.h"

namespace stackwire::cdp {
namespace heap_profiler {
namespace {

constexpr const char* kNoHeap =
    "stackwire cannot take heap snapshots. Choose Allocation sampling instead.";

/// A minimal snapshot in V8's format: a root and one object, which is named by string 1. DevTools
/// parses it as a stream, and needs the members in this order.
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

bool is_live(const Target& target) { return target.files.empty() && !target.excerpt; }

// @cdp HeapProfiler.startSampling: `samplingInterval` is checked and changes nothing, as all
// clients share one sampler. As in V8, a repeated start changes nothing either.
ResultText start_sampling(MethodCall& call) {
  if (call.params.number("samplingInterval").value_or(1) <= 0)
    throw ProtocolError(ErrorCode::server_error, "Invalid sampling interval");
  const bool of_major = call.params.flag("includeObjectsCollectedByMajorGC").value_or(false);
  const bool of_minor = call.params.flag("includeObjectsCollectedByMinorGC").value_or(false);
  std::optional<HeapSamplingState>& state = call.session.heap_sampling;
  if (state && state->recording) return kDone;
  const Service& service = call.client.service;
  const auto recording =
      Recording::request_start(service, *call.session.target, service.interval, Purpose::memory);
  return call.defer(
      recording->started(), [recording] { return recording->effort_to_begin(); },
      [&call, &state, recording, includes_freed = of_major || of_minor] {
        try {
          recording->begin();
        } catch (const Error& error) {
          state = HeapSamplingState{.failure = error.what()};
          say_in_console(call, "error", error.what());
          throw;
        }
        state = HeapSamplingState{recording, "", monotonic_now(), includes_freed};
        return kDone;
      });
}

const HeapSamplingState& state_of(const MethodCall& call) {
  if (call.session.heap_sampling) return *call.session.heap_sampling;
  throw ProtocolError(ErrorCode::server_error, "V8 sampling heap profiler was not started.");
}

ResultText result_with(std::string_view heap_profile) {
  return JsonWriter().open_object().key("profile").raw(heap_profile).finish();
}

ResultText result_of(MethodCall& call, const Profile& profile, const HeapSamplingState& state) {
  offer_scripts(call, profile);
  return result_with(sampling_heap_profile(profile, state, is_live(*call.session.target),
                                           call.client.service.wording));
}

ResultText get_sampling_profile(MethodCall& call) {
  const HeapSamplingState& state = state_of(call);
  if (!state.recording) return result_with(heap_profile_saying(state.failure));
  return call.defer(
      state.recording->request_flush(), [state] { return effort_for(state.recording->bytes()); },
      [&call, state] {
        const auto& excerpt = call.session.target->excerpt;
        if (excerpt) return result_of(call, *excerpt(), state);
        return result_of(call, state.recording->so_far(), state);
      });
}

ResultText stop_sampling(MethodCall& call) {
  const HeapSamplingState state = state_of(call);
  call.session.heap_sampling.reset();
  if (!state.recording) return result_with(heap_profile_saying(state.failure));
  return stop_recording(
      call, state.recording, [&call, state](const std::shared_ptr<const Profile>& profile) {
        for (const Diagnostic& notice : worded(profile->notices(), call.client.service.wording))
          say_in_console(call, notice.severity == Severity::note ? "info" : "warning", notice.text);
        return result_of(call, *profile, state);
      });
}

// @cdp HeapProfiler.disable: as in V8, the client gets nothing of a recording in progress.
ResultText disable(MethodCall& call) {
  const std::optional<HeapSamplingState> state = std::exchange(call.session.heap_sampling, {});
  if (!state || !state->recording) return kDone;
  return call.defer(abandon(call.client.service, {state->recording}));
}

ResultText collect_garbage(MethodCall& call) {
  constexpr const char* kRefusal = "stackwire cannot make a program collect its garbage.";
  say_in_console(call, "warning", kRefusal);
  throw ProtocolError(ErrorCode::server_error, kRefusal);
}

constexpr std::array kMethods = {Method{"collectGarbage", collect_garbage},
                                 Method{"disable", disable},
                                 Method{"enable", accept},
                                 Method{"getSamplingProfile", get_sampling_profile},
                                 Method{"startSampling", start_sampling},
                                 Method{"startTrackingHeapObjects", accept},
                                 Method{"stopSampling", stop_sampling},
                                 Method{"stopTrackingHeapObjects", take_snapshot},
                                 Method{"takeHeapSnapshot", take_snapshot}};
constexpr std::array<std::string_view, 2> kEvents = {"addHeapSnapshotChunk",
                                                     "reportHeapSnapshotProgress"};

}  // namespace
}  // namespace heap_profiler

constinit const Domain kHeapProfilerDomain{"HeapProfiler", heap_profiler::kMethods,
                                           heap_profiler::kEvents};

// @cdp Runtime.getHeapUsage: the total size is resident memory. The used size is the live heap, or
// resident memory again if allocations are not sampled.
ResultText heap_usage(MethodCall& call) {
  const Target& asked = *call.session.target;
  return call.defer(effort_for(asked.file_bytes), [&service = call.client.service, &asked] {
    std::int64_t used = 0;
    std::int64_t total = 0;
    for (const Target& target : service.targets) {
      if (!target.live || (!asked.all_sources && &target != &asked)) continue;
      const std::int64_t held = target.live->held_bytes();
      const std::int64_t resident = target.live->source().resident_bytes();
      used += held > 0 ? held : resident;
      total += std::max(held, resident);
    }
    for (const auto& file : asked.files) {
      if (const std::optional<MetricId> metric = file->find_metric(kInuseSpaceMetric))
        used = std::min(used + std::clamp<std::int64_t>(total_of(*file, *metric), 0, kMaxTotal),
                        kMaxTotal);
    }
    return to_text({{"usedSize", used}, {"totalSize", std::max(used, total)}});
  });
}

}  // namespace stackwire::cdp
