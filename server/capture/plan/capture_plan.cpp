#include "server/capture/plan/capture_plan.h"

#include "profile/base/error.h"
#include "protocol/recording/source.h"
#include "server/system/procfs.h"

namespace stackwire::native {
namespace {

/// A group has programs that the user has not picked one by one, so they are stopped less often.
constexpr Duration kStopSpacingInGroup = std::chrono::milliseconds(50);

/// perf events tick at a fixed period. If that divided the period of a program's timer, they would
/// hit the timer's work every time or never. The factor comes from the golden ratio, so that the
/// ticks drift evenly across timers of any round period.
Duration out_of_step_with_timers(Duration interval) {
  return std::chrono::duration_cast<Duration>(interval / 1.01618034);
}

/// A low rate of perf events is a request for a low cost, and polling is most of the cost.
std::optional<Duration> choose_poll_interval(const CapturePlan& plan) {
  using std::chrono::milliseconds;
  if (plan.sampler == SamplerKind::ptrace && !plan.scope.group) return milliseconds(2);
  if (!plan.ledger.with_wait_stacks) return std::nullopt;
  return std::clamp<Duration>(2 * plan.interval, milliseconds(2), milliseconds(20));
}

}  // namespace

std::vector<int> Scope::with_descendants(const std::set<int>& pids) const {
  std::vector<int> trees = procfs::process_trees(pids);
  if (!group || group->choice().kind != GroupChoice::Kind::cgroup) return trees;
  const std::set<int> members = group->scan();
  std::erase_if(trees, [&](int each) { return !members.contains(each) && !pids.contains(each); });
  return trees;
}

Duration usual_interval(const Scope& scope, SamplerKind sampler) {
  // Stops are spaced at random around the interval, so it lies above their least spacing.
  if (scope.group && sampler == SamplerKind::ptrace) return kStopSpacingInGroup * 5 / 4;
  return scope.is_machine() ? std::chrono::milliseconds(10) : kDefaultInterval;
}

SamplerKind resolve_sampler(const CaptureRequest& request, const Capabilities& capabilities) {
  const SamplerKind asked = request.options.sampler;
  if (request.is_wall && asked == SamplerKind::perf)
    throw Error("the metric wall needs --sampler ptrace");
  if (asked != SamplerKind::automatic) return asked;
  if (!request.is_wall && !capabilities.perf_refusal) return SamplerKind::perf;
  return request.scope.leaves_out ? SamplerKind::signal : SamplerKind::ptrace;
}

CapturePlan plan_capture(const CaptureRequest& request, const Capabilities& capabilities) {
  // The kernel copies at most this much of a stack.
  constexpr std::uint32_t kMaxStackBytes = 65'528;
  // A stop costs the program several times as much as a tick.
  constexpr Duration kUsualTimeBetweenStops = std::chrono::milliseconds(8);
  const SamplingOptions& options = request.options;
  const SamplerKind sampler = resolve_sampler(request, capabilities);
  const bool is_perf = sampler == SamplerKind::perf;
  if (is_perf && capabilities.perf_refusal)
    throw Error(*capabilities.perf_refusal + ", or use --sampler ptrace.");

  const bool samples_cpus = is_perf && request.scope.is_machine() && capabilities.may_sample_cpus;
  const bool is_gentle = request.scope.group && !request.interval;
  const Duration interval = request.interval.value_or(usual_interval(request.scope, sampler));
  CapturePlan plan{.scope = request.scope,
                   .sampler = sampler,
                   .samples_cpus = samples_cpus,
                   .interval = is_perf ? out_of_step_with_timers(interval) : interval,
                   .stop_spacing = is_gentle ? kStopSpacingInGroup : Duration{},
                   .script_reading_share = request.interval ? 0.5 : 0.025,
                   .unwind = is_perf ? options.unwind : Unwinding::dwarf,
                   .stack_bytes = options.stack_bytes == 0
                                      ? kMaxStackBytes
                                      : std::min(options.stack_bytes / 8 * 8, kMaxStackBytes),
                   .stack_bytes_may_shrink = options.stack_bytes == 0,
                   .ledger = {.with_switches = is_perf && options.waits && !samples_cpus}};
  if (request.scope.leaves_out) return plan;

  // Script frames are found through the copy of the stack.
  plan.reads_scripts = options.script_frames && plan.unwind == Unwinding::dwarf;
  plan.reads_tasks = plan.reads_scripts && options.waits;
  if (!is_perf) plan.stop_interval = plan.interval;
  // The events of CPUs sample the kernel too, so they leave no time for stops to claim.
  if (is_perf && plan.reads_scripts && !samples_cpus)
    plan.stop_interval = request.interval.value_or(kUsualTimeBetweenStops);
  plan.ledger.with_wait_stacks = options.waits || request.is_wall;
  plan.poll_interval = choose_poll_interval(plan);
  plan.ledger.cpu_rules = {.interval = plan.interval,
                           .has_ticks = is_perf,
                           .cpu_count = capabilities.cpu_count,
                           .has_ticks_of_cpus = samples_cpus,
                           .stop_spacing = plan.stop_spacing};
  plan.ledger.is_wall = request.is_wall;
  plan.ledger.with_blocks = request.scope.heap_ring != nullptr;
  plan.samples_page_faults = (options.memory || request.wants_growth) && is_perf && !samples_cpus;
  return plan;
}

}  // namespace stackwire::native
