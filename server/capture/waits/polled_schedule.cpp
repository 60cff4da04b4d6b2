#include "server/capture/waits/polled_schedule.h"

#include <algorithm>

namespace stackwire::native {
namespace {

/// The totals are exact only while a thread is blocked, so a running one is settled less often.
constexpr Duration kSettleRunningEvery = std::chrono::milliseconds(20);

SwitchRecord polled(SwitchRecord::To state, std::uint64_t count) {
  return {.to = state,
          .count = static_cast<std::uint32_t>(std::min<std::uint64_t>(count, UINT32_MAX)),
          .is_polled = true};
}

}  // namespace

PolledSchedule::Changes PolledSchedule::add(const Look& look, bool complete) {
  using To = SwitchRecord::To;
  Changes changes;
  if (!first_look_) first_look_ = look.time;
  if (!settled_) {
    changes = {{look.time, polled(look.is_blocked ? To::blocked : To::running, 1)}};
  } else if (settled_->is_blocked && look.is_blocked && look.use == settled_->use) {
    changes = {{look.time, polled(To::blocked, 0)}};
  } else if (look.is_blocked || complete || look.time - settled_->time >= kSettleRunningEvery) {
    changes = settle(look);
  }
  last_look_ = look.time;
  if (!changes.empty()) {
    settled_ = look;
    first_look_.reset();
  }
  return changes;
}

PolledSchedule::Changes PolledSchedule::settle(const Look& look) {
  using To = SwitchRecord::To;
  const Look& before = *settled_;
  const Duration length = look.time - before.time;
  const Duration queued = std::clamp(look.use.queued - before.use.queued, Duration{}, length);
  const Duration blocked =
      std::clamp(length - queued - (look.use.time - before.use.time), Duration{}, length - queued);

  // The blocked time is that of the wait which was open, of the one which is open now, and of any
  // that no look saw. Each of the first two changed between two looks, on average halfway.
  const std::uint64_t begun = look.waits > before.waits ? look.waits - before.waits : 0;
  const std::uint64_t unseen = begun > 0 && look.is_blocked ? begun - 1 : begun;
  const Duration most_of_old = before.is_blocked ? *first_look_ - before.time : Duration{};
  const Duration most_of_new = look.is_blocked ? look.time - last_look_ : Duration{};
  const Duration most = most_of_old + most_of_new;
  const Duration seen = unseen == 0
                            ? std::min(blocked, most)
                            : std::min(blocked / static_cast<Duration::rep>(unseen + 1), most / 2);
  const Duration of_old =
      most > Duration{}
          ? std::chrono::duration_cast<Duration>(seen * (static_cast<double>(most_of_old.count()) /
                                                         static_cast<double>(most.count())))
          : Duration{};
  const Duration of_unseen = unseen > 0 ? blocked - seen : Duration{};

  Changes changes;
  Timestamp time = before.time + of_old;
  const auto add_state = [&](To state, Duration duration, std::uint64_t count) {
    if (duration > Duration{})
      changes.emplace_back(std::exchange(time, time + duration), polled(state, count));
  };
  add_state(To::preempted, queued, 1);
  add_state(To::running, length - queued - seen - of_unseen, 1);
  add_state(To::blocked, of_unseen, unseen);
  changes.emplace_back(time, polled(look.is_blocked ? To::blocked : To::running, 1));
  return changes;
}

}  // namespace stackwire::native
