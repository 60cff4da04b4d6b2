#include "server/sources/cdp/sampled_objects.h"

#include "agent/managed_heap/messages.h"
#include "profile/formats/cpuprofile/v8_nodes.h"
#include "profile/formats/input/parsing.h"
#include "profile/formats/to_samples/end_to_end.h"
#include "server/sources/remote/heap_diagnostics.h"

namespace stackwire::remote {
namespace {

constexpr DiagnosticKind kOnlyLiveObjects{
    "only_live_objects",
    "{}: V8's inspector reports either live objects or all allocations, not both. This recording "
    "has the live objects, so it has no alloc_space metric.",
    Severity::note};

struct V8HeapSample {
  std::int64_t node = 0;
  /// The size, already scaled by V8 for the sampling rate.
  std::int64_t bytes = 0;
};
/// The samples, keyed by ordinal.
using V8HeapSamples = std::map<std::uint64_t, V8HeapSample>;

void read_heap_sample(json::Value item, V8HeapSamples& samples) {
  std::uint64_t ordinal = 0;
  V8HeapSample sample;
  json::for_each_field(item, [&](std::string_view key, json::Value value) {
    if (key == "ordinal") ordinal = json::identifier(value).value_or(0);
    if (key == "nodeId") sample.node = json::integer(value).value_or(0);
    if (key == "size") sample.bytes = whole_amount(json::number(value).value_or(0));
  });
  if (sample.bytes > 0) samples[ordinal] = sample;
}

std::unordered_map<std::int64_t, StackId> stacks_by_node(json::Value head,
                                                         ProfileBuilder& builder) {
  std::unordered_map<std::int64_t, StackId> by_id;
  std::vector<StackId> stacks;
  for (const V8TreeNode& node : flatten_v8_tree(head)) {
    StackId stack = node.parent ? stacks[*node.parent] : StackId::idle;
    if (const auto function = node.call.intern(builder)) stack = builder.stack(stack, *function);
    stacks.push_back(stack);
    if (node.id) by_id[*node.id] = stack;
  }
  return by_id;
}

}  // namespace

SampledObjects::SampledObjects(ObjectSampling sampling, PendingSamples& pending,
                               std::function<ThreadIdentity()> identity, RpcSender request)
    : keeps_collected_(sampling == ObjectSampling::allocated),
      pending_(pending),
      identity_(std::move(identity)),
      request_(std::move(request)),
      blocks_(keeps_collected_ ? std::vector{kAllocSpaceMetric}
                               : std::vector{kInuseSpaceMetric, kPeakSpaceMetric},
              Pacing::stated) {
  start();
}

void SampledObjects::start() {
  request_("HeapProfiler.startSampling",
           {{"samplingInterval", managed_heap::kMeanInterval},
            {"includeObjectsCollectedByMajorGC", keeps_collected_},
            {"includeObjectsCollectedByMinorGC", keeps_collected_}},
           {});
}

void SampledObjects::poll() {
  if (readings_.poll()) fetch();
}

void SampledObjects::read(bool is_last) {
  // Samples of collected objects would pile up in the program, unless the profiler starts anew.
  const bool stops = is_last || keeps_collected_;
  request_(stops ? "HeapProfiler.stopSampling" : "HeapProfiler.getSamplingProfile", Json::object(),
           [this, time = readings_.ask()](const RpcMessage& reply) {
             readings_.answered();
             if (reply.error) {
               pending_.warn(kObjectsNotSampled, *reply.error);
             } else {
               add_profile(reply.text, time);
             }
           });
  if (stops && !is_last) start();
}

void SampledObjects::add_profile(const Bytes& reply, Timestamp time) {
  ProfileBuilder piece;
  std::unordered_map<std::int64_t, StackId> stacks;
  V8HeapSamples samples;
  json::Document(reply).read_inside({"result", "profile"}, [&](json::Value profile) {
    json::for_each_field(profile, [&](std::string_view key, json::Value value) {
      if (key == "head") stacks = stacks_by_node(value, piece);
      if (key == "samples")
        json::for_each_item(value, [&](json::Value item) { read_heap_sample(item, samples); });
    });
  });
  const ThreadIdentity identity = identity_();
  if (held_.empty()) pid_ = identity.pid.value_or(0);
  identified_thread(piece, identity, {}, Pacing::stated);

  std::erase_if(held_, [&](std::uint64_t ordinal) {
    if (!samples.contains(ordinal)) blocks_.release(pid_, ordinal, time);
    return !samples.contains(ordinal);
  });
  // V8 gives no times, so new samples are spread over the time since the last reading, in order.
  const Timestamp since = std::min(time, std::max(std::exchange(last_reading_, time),
                                                  readings_.first_poll().value_or(Timestamp{})));
  const std::uint64_t before = keeps_collected_ ? 0 : last_ordinal_;
  if (!samples.empty()) last_ordinal_ = std::max(before, samples.rbegin()->first);
  for (auto next = samples.upper_bound(before); next != samples.end(); ++next) {
    const auto& [ordinal, sample] = *next;
    const double part = static_cast<double>(ordinal - before) / (last_ordinal_ - before + 1.0);
    Block block = sampled_block(since + std::chrono::duration_cast<Duration>((time - since) * part),
                                1, managed_heap::kMeanInterval);
    block.bytes = sample.bytes;
    block.stack = stacks[sample.node];
    if (block.stack == StackId::idle)
      block.stack = piece.stack(StackId::idle, piece.function(kNoStackFunction));
    blocks_.allocate(pid_, identity.tid.value_or(0), ordinal, block);
    if (keeps_collected_) {
      blocks_.release(pid_, ordinal, block.allocated);
    } else {
      held_.insert(ordinal);
    }
  }
  blocks_.close_batch(piece);
  pending_.add_local(piece.draft());
  if (!keeps_collected_) pending_.warn(kOnlyLiveObjects);
}

void SampledObjects::end() {
  ProfileBuilder piece;
  blocks_.end_process(pid_, monotonic_now());
  blocks_.close_batch(piece);
  pending_.add_local(piece.draft());
}

}  // namespace stackwire::remote
