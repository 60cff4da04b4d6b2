#include "server/sources/heap_agents/agent_heap.h"

#include <cstring>
#include <utility>

#include "profile/base/error.h"
#include "profile/base/scanning.h"
#include "profile/base/text.h"
#include "profile/capture/ledger.h"
#include "profile/native/symbols/java_names.h"
#include "server/sources/remote/heap_diagnostics.h"

namespace stackwire::remote {
namespace {

using managed_heap::Message;
using managed_heap::MessageKind;

constexpr DiagnosticKind kObjectsDropped{
    "objects_dropped",
    "Some sampled objects of {} were dropped because stackwire fell behind, so the memory figures "
    "are too low."};

constexpr std::size_t kMaxAgentFrameBytes = std::size_t{256} << 20;
/// This many samples represent a heap of 2 TiB.
constexpr std::size_t kMaxHeldObjects = std::size_t{4} << 20;
constexpr std::uint32_t kMaxSamplesInOne = 1 << 20;

Timestamp time_of(const Message& message) {
  return Timestamp(std::clamp(Duration(message.time), Duration{}, kMaxTime / 2));
}

FunctionKind kind_of_v8_frame(std::string_view name, std::string_view file) {
  if (file.starts_with("wasm://")) return FunctionKind::wasm;
  if (!file.empty() || name.empty()) return FunctionKind::script;
  // An allocation outside any script is named after the state of V8, such as (V8 API).
  return name.starts_with('(') ? FunctionKind::label : FunctionKind::native;
}

}  // namespace

// These threads are merged with those of the native capture, so they need the same pacing.
LiveBlocks AgentHeap::no_blocks() {
  return {{kAllocSpaceMetric, kInuseSpaceMetric, kPeakSpaceMetric},
          native::Ledger::Options().pacing};
}

void AgentHeap::receive(std::string_view bytes, ProfileBuilder& pending) {
  std::string_view rest = unread_.append(bytes);
  for (Message message; rest.size() >= sizeof message;) {
    std::memcpy(&message, rest.data(), sizeof message);
    if (message.payload_bytes > managed_heap::kMaxPayloadBytes)
      throw Error("a message is too long");
    if (rest.size() - sizeof message < message.payload_bytes) break;
    handle(message, rest.substr(sizeof message, message.payload_bytes), pending);
    rest.remove_prefix(sizeof message + message.payload_bytes);
  }
  unread_.erase(0, unread_.size() - rest.size());
}

void AgentHeap::handle(const Message& message, std::string_view payload, ProfileBuilder& pending) {
  switch (message.kind) {
    case MessageKind::frame: return add_frame(message, payload);
    case MessageKind::allocation: return add_allocation(message, payload, pending);
    case MessageKind::release: {
      // The lifetime of an object that died before its first collection is unknown. Counting it as
      // live until then would show all of the young generation's garbage as growth.
      const auto young = young_.extract(message.id);
      const Timestamp time = young ? young.mapped() : time_of(message);
      held_.erase(message.id);
      return blocks_.release(program_.pid, message.id, std::min(time, awaited_.value_or(time)));
    }
    case MessageKind::collection:
      std::erase_if(young_, [&](const auto& entry) { return entry.second <= time_of(message); });
      return;
    case MessageKind::collecting: is_collecting_ = true; return;
    case MessageKind::finished: is_finished_ = true; [[fallthrough]];
    case MessageKind::collected: is_collecting_ = false; return awaited_.reset();
    case MessageKind::loss:
      pending.lose(loss::kSamplerBehind, message.count);
      return pending.warn(kObjectsDropped(program_.name));
    case MessageKind::refusal:
      refusal_ = kObjectsNotSampled(program_.name, utf8_prefix(payload, 200));
      return;
  }
  throw Error("a message has an unknown type");
}

void AgentHeap::add_frame(const Message& message, std::string_view texts) {
  frame_bytes_ += texts.size();
  if (frames_.size() > managed_heap::kMaxFrameIds || frame_bytes_ > kMaxAgentFrameBytes)
    throw Error("it names too many functions");
  std::string_view holder = take_until(texts, '\0');
  const std::string_view name = take_until(texts, '\0');
  const std::string_view file = take_until(texts, '\0');
  const auto from_zero = [](std::uint32_t position) {
    return static_cast<std::int32_t>(std::min<std::uint32_t>(position, INT32_MAX)) - 1;
  };
  Function function{.line = from_zero(message.first_line),
                    .column = from_zero(message.first_column)};
  // The names match those of the script frame readers, so that a function's time and memory end up
  // in one row.
  if (holder.empty()) {
    function.kind = kind_of_v8_frame(name, file);
    function.name = name;
    if (!file.empty()) function.url = program_.source_url(std::string(file), false);
  } else {
    function.name = native::java_class_name(holder).append(".").append(name);
    take_prefix(holder, "L");
    // A hidden class, such as a lambda's, has no file.
    if (!file.empty()) {
      function.url = program_.source_url(
          std::string(holder.substr(0, holder.rfind('/') + 1)).append(file), true);
    }
  }
  frames_.push_back({std::move(function), message.line});
}

LocationId AgentHeap::location_of(std::uint32_t frame, ProfileBuilder& pending) {
  if (frame >= frames_.size()) throw Error("a stack has an unknown frame");
  const auto [entry, is_new] = locations_.try_emplace(frame);
  if (is_new) {
    entry->second = pending.location(
        {.function = pending.function(view(frames_[frame].function)), .line = frames_[frame].line});
  }
  return entry->second;
}

void AgentHeap::add_allocation(const Message& message, std::string_view payload,
                               ProfileBuilder& pending) {
  std::uint32_t frame = 0;
  if (message.depth > payload.size() / sizeof frame) throw Error("a stack is truncated");
  if (held_.size() >= kMaxHeldObjects) throw Error("it holds too many samples");
  Block block = sampled_block(time_of(message), message.size, managed_heap::kMeanInterval);
  for (std::size_t i = message.depth; i-- > 0;) {
    std::memcpy(&frame, &payload[i * sizeof frame], sizeof frame);
    block.stack = pending.stack(block.stack, location_of(frame, pending));
  }
  if (message.depth == 0)
    block.stack = pending.stack(block.stack, pending.function(kNoStackFunction));
  if (const std::string_view type = payload.substr(message.depth * sizeof frame); !type.empty())
    block.labels = pending.with_label(LabelSetId::none, kClassKey, native::java_class_name(type));
  // The rest of the count is missed samples, which cannot be assumed to be as large as this one.
  const std::int64_t others = std::clamp<std::uint32_t>(message.count, 1, kMaxSamplesInOne) - 1;
  const Block other = sampled_block({}, 1, managed_heap::kMeanInterval);
  block.bytes += others * other.bytes;
  block.variance += others * (others + 1) * other.variance / 2;
  blocks_.allocate(program_.pid, program_.thread_id(message.tid), message.id, block);
  young_[message.id] = block.allocated;
  held_.insert(message.id);
}

void AgentHeap::abandon_collection(std::string_view reason, ProfileBuilder& pending) {
  awaited_.reset();
  if (!held_.empty() && !is_finished_) pending.warn(kHeapNotCollected(program_.name, reason));
}

void AgentHeap::end(Timestamp time, ProfileBuilder& pending) {
  abandon_collection("it ended abruptly", pending);
  for (const auto& [id, allocated] : std::exchange(young_, {}))
    blocks_.release(program_.pid, id, allocated);
  blocks_.end_process(program_.pid, time);
}

void AgentHeap::close_batch(ProfileBuilder& pending) {
  blocks_.close_batch(pending);
  locations_.clear();
}

void AgentHeap::forget_blocks() {
  blocks_ = no_blocks();
  young_.clear();
  held_.clear();
  locations_.clear();
}

}  // namespace stackwire::remote
