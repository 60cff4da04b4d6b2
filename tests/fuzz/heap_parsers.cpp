// The fuzz targets for what a program reports about its heap.
#include <fmt/core.h>

#include <cstring>

#include "profile/base/scanning.h"
#include "server/capture/heap/heap_ring.h"
#include "server/sources/cdp/sampled_objects.h"
#include "server/sources/dart/class_sizes.h"
#include "server/sources/heap_agents/agent_heap.h"
#include "server/sources/heap_agents/jvm_attach.h"
#include "tests/fuzz/parsers.h"

namespace stackwire::fuzz {
namespace {

/// Moves the next `size` bytes of the input, or as many as are left, to `into`.
void take_bytes(std::string_view& input, void* into, std::size_t size) {
  input.remove_prefix(input.copy(static_cast<char*>(into), size));
}

template <class Number>
Number take_value(std::string_view& input) {
  Number number = 0;
  take_bytes(input, &number, sizeof number);
  return number;
}

/// Writes to the shared memory as a program might. The command 'm' is followed by a message, 's' by
/// a slot, its state and the start of a sample, and 'c' by the three counters.
void write_to_ring(char command, std::string_view& input, heap::Ring& ring) {
  if (command == 'm') {
    take_bytes(input, &ring.messages[ring.next_message++ % heap::Ring::kMessages],
               sizeof(heap::Message));
  } else if (command == 's') {
    const std::size_t slot = take_value<std::uint16_t>(input) % heap::Ring::kSamples;
    ring.sample_states[slot] = take_value<std::uint32_t>(input);
    take_bytes(input, &ring.samples[slot], offsetof(heap::StackSample, registers));
  } else if (command == 'c') {
    for (auto* counter : {&ring.dropped_samples, &ring.dropped_releases, &ring.next_message})
      *counter = take_value<std::uint32_t>(input);
  }
}

}  // namespace

// The input is a list of commands for `write_to_ring`, and of 'd', which drains the ring.
std::string drain_heap_ring(std::string_view input) {
  using namespace native;
  HeapRing ring;
  std::size_t samples = 0;
  std::size_t releases = 0;
  std::size_t starts = 0;
  std::uint64_t dropped = 0;
  const auto on_record = [&](const HeldRecord& held, std::optional<HeapRing::Waiter> waiter) {
    if (waiter) ring.release(*waiter);
    require(held.record.time <= monotonic_now(), "a record comes from the future");
    if (const auto* sample = std::get_if<SampleRecord>(&held.record.body)) {
      require(sample->stack.size() <= sizeof heap::StackSample::stack, "a stack is too large");
      require(sample->period > 0 && sample->mean_interval >= heap::kUsualInterval,
              "a sample cannot be weighted");
      ++samples;
    }
    if (const auto* loss = std::get_if<LossRecord>(&held.record.body)) dropped += loss->count;
    releases += std::holds_alternative<ReleaseRecord>(held.record.body) ? 1 : 0;
  };
  // One drain may look at every message of the ring, so their number is limited.
  for (int drains = 0; drains < 4 && !input.empty();) {
    const auto command = take_value<char>(input);
    write_to_ring(command, input, ring.shared());
    if (command != 'd') continue;
    ring.drain({on_record, [&](int, bool) { ++starts; }});
    ++drains;
  }
  return fmt::format("samples={} releases={} starts={} dropped={}", samples, releases, starts,
                     dropped);
}

std::string receive_from_heap_agent(std::string_view input) {
  ProfileBuilder builder(Clock::monotonic);
  remote::AgentHeap heap({7, "java", [](std::uint32_t tid) { return tid; },
                          [](const std::string& file, bool) { return file; }});
  // The stream arrives in two parts, so that a message may be split between them.
  heap.receive(input.substr(0, input.size() / 2), builder);
  heap.close_batch(builder);
  heap.receive(input.substr(input.size() / 2), builder);
  heap.end(Timestamp(std::chrono::seconds(1)), builder);
  heap.close_batch(builder);
  return use_profile(std::move(builder).finish(), input.size());
}

// Each line is a reply to HeapProfiler.getSamplingProfile.
std::string read_v8_heap_samples(std::string_view input) {
  using namespace remote;
  const std::size_t size = input.size();
  PendingSamples pending;
  SampledObjects objects(
      size % 2 == 0 ? ObjectSampling::live : ObjectSampling::allocated, pending,
      [] { return ThreadIdentity{.pid = 7, .tid = 7}; },
      [&](std::string_view, const Json&, const RpcHandler& on_reply) {
        if (on_reply) on_reply(RpcMessage(std::string(take_until(input, '\n'))));
      });
  while (!input.empty()) objects.fetch();
  objects.end();
  ProfileBuilder builder(Clock::monotonic);
  pending.hand_over(builder);
  const Profile profile = std::move(builder).finish();
  use_profile(profile, size);
  // Blocks are merged by their times, which come from the clock, so only their bytes are certain.
  std::int64_t bytes = 0;
  for (const Thread& thread : profile.threads) {
    for (const Block& block : thread.blocks) bytes += block.bytes;
  }
  return fmt::format("functions={} bytes={}", profile.functions.size(), bytes);
}

std::string read_attach_reply(std::string_view input) {
  const std::string reason = remote::attach_failure_in(input);
  require(reason.size() <= 300 && reason.find('\n') == std::string::npos,
          "a reason is not one short line");
  return reason;
}

// Each line is a reply to getAllocationProfile.
std::string read_dart_class_sizes(std::string_view input) {
  const std::size_t size = input.size();
  ProfileBuilder builder(Clock::monotonic);
  const ThreadIndex thread = builder.thread(builder.process(1), 1, Pacing::stated);
  remote::ClassSizes sizes;
  Timestamp time;
  for (; !input.empty(); time += std::chrono::seconds(1))
    sizes.add(Bytes::from(std::string(take_until(input, '\n'))), time, thread, builder);
  sizes.end(time, thread, builder);
  return use_profile(std::move(builder).finish(), size);
}

}  // namespace stackwire::fuzz
