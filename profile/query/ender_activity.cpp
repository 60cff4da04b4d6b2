#include "profile/query/ender_activity.h"

#include <algorithm>

#include "profile/query/function_names.h"

namespace stackwire {
namespace {

/// The thread's stack at `time`, taken from a wait whose stack was read, or from a sample no older
/// than `earliest`.
StackId stack_at(const Profile& profile, const Thread& thread, Timestamp time, Timestamp earliest) {
  const auto after_wait = std::ranges::upper_bound(
      thread.waits, time, {}, [](const Wait& each) { return each.time.start; });
  if (after_wait != thread.waits.begin() && time < std::prev(after_wait)->time.end) {
    const Wait& wait = *std::prev(after_wait);
    const bool is_placeholder =
        profile[profile.function_of(wait.stack)].kind == FunctionKind::label;
    if (!is_placeholder && !wait.is_estimated) return wait.stack;
  }
  const Samples& samples = thread.samples(profile.metric_of(thread));
  const std::size_t after =
      std::ranges::upper_bound(samples.times(), time) - samples.times().begin();
  if (after == 0) return StackId::idle;
  const Sample sample = samples[after - 1];
  return sample.time >= earliest && time < sample.end() ? sample.stack : StackId::idle;
}

}  // namespace

void EnderActivity::add(const Profile& profile, const Wait& wait, bool is_lock,
                        WaitPlaces& places) {
  if (!wait.ended_by || wait.is_estimated) return;
  const Duration observed = wait.time.length() - wait.unconfirmed;
  if (observed <= Duration{}) return;
  const auto moments = std::clamp<Duration::rep>(observed / std::chrono::milliseconds(5), 4, 1000);
  const Duration part = observed / moments;
  for (int i = 0; i < moments; ++i) {
    // A sample from before the wait may be from before the thread took the lock.
    const StackId stack =
        stack_at(profile, profile[*wait.ended_by], wait.time.start + part * i + part / 2,
                 is_lock ? wait.time.start : Timestamp::min());
    if (stack == StackId::idle) continue;
    const FunctionId function = profile.function_of(places.of(stack).frame);
    if (profile[function].kind != FunctionKind::label) time_in_[function] += part;
  }
}

std::string EnderActivity::main_function(const Profile& profile) const {
  const auto most =
      std::ranges::max_element(time_in_, {}, [](const auto& entry) { return entry.second; });
  return most == time_in_.end() ? "" : std::string(shown_name(profile[most->first]));
}

}  // namespace stackwire
