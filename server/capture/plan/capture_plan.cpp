#include "server/capture/plan/capture_plan.h"

#include "profile/base/error.h"
#include "protocol/recording/source.h"

namespace stackwire::native {

SamplerKind resolve_sampler(const CaptureRequest& request, const Capabilities& capabilities) {
  const SamplerKind asked = request.options.sampler;
  if (request.is_wall && asked == SamplerKind::perf)
    throw Error("the metric wall needs --sampler ptrace");
  if (asked != SamplerKind::automatic) return asked;
  if (!request.is_wall && !capabilities.perf_refusal) return SamplerKind::perf;
  return request.scope.leaves_out ? SamplerKind::signal : SamplerKind::ptrace;
}

CapturePlan plan_capture(const CaptureRequest& request, const Capabilities& capabilities) {
  // The kernel copies no more of a stack.
  constexpr std::uint32_t kMaxStackBytes = 65'528;
  // A stop costs the program several times as much as a tick.
  constexpr Duration kUsualTimeBetweenStops = std::chrono::milliseconds(8);
  const SamplingOptions& options = request.options;
  const SamplerKind sampler = resolve_sampler(request, capabilities);
  const bool is_perf = sampler == SamplerKind::perf;
  if (is_perf && capabilities.perf_refusal)
    throw Error(*capabilities.perf_refusal + ", or use --sampler ptrace.");

  CapturePlan plan{.scope = request.scope,
                   .sampler = sampler,
                   .interval = request.interval.value_or(kDefaultInterval),
                   .script_reading_share = request.interval ? 0.5 : 0.025,
                   .unwind = is_perf ? options.unwind : Unwinding::dwarf,
                   .stack_bytes = options.stack_bytes == 0
                                      ? kMaxStackBytes
                                      : std::min(options.stack_bytes / 8 * 8, kMaxStackBytes),
                   .stack_bytes_may_shrink = options.stack_bytes == 0,
                   .ledger = {.with_switches = is_perf && options.waits}};
  if (request.scope.leaves_out) return plan;

  // Script frames are found through the copy of the stack.
  plan.reads_scripts = options.script_frames && plan.unwind == Unwinding::dwarf;
  plan.reads_tasks = plan.reads_scripts && options.waits;
  if (!is_perf) plan.stop_interval = plan.interval;
  if (is_perf && plan.reads_scripts)
    plan.stop_interval = request.interval.value_or(kUsualTimeBetweenStops);
  plan.ledger.with_wait_stacks = options.waits || request.is_wall;
  plan.ledger.cpu_rules = {plan.interval, is_perf, capabilities.cpu_count};
  plan.ledger.is_wall = request.is_wall;
  plan.ledger.with_blocks = request.scope.heap_ring != nullptr;
  plan.samples_page_faults = (options.memory || request.wants_growth) && is_perf;
  return plan;
}

}  // namespace stackwire::native
