#pragma once

#include <array>

#include "profile/capture/polled_schedule.h"
#include "profile/native/records/records.h"

namespace stackwire::native {

struct WaitExplanation {
  StackId stack = StackId::idle;
  LabelSetId labels = LabelSetId::none;
  WaitCause cause = WaitCause::other;
  std::optional<KernelThreadId> ender;
  /// When the wait was last read with this ender.
  Timestamp read_at;
};

/// A read that could not get the stack of a wait.
struct FailedRead {
  Timestamp time;
  /// Whether stackwire was paused. Otherwise the thread had been woken, and was waiting for a CPU.
  bool is_in_pause = false;
};

/// A part of a thread's life.
struct Stretch {
  TimeRange time;
  Activity activity = Activity::running;
  /// How many waits began in it, as in `Wait::count`.
  std::uint32_t count = 0;
  /// Whether the stretch consists of waits so short that their stacks may not have been read.
  bool is_short = false;
  /// A read that shows that the wait was prolonged for lack of a CPU.
  std::optional<FailedRead> failed_read;
  /// Whether context switches show that the thread was on a CPU for all of it.
  bool is_on_cpu = false;
  /// Whether only its sum is known, from polls of the scheduler's totals.
  bool is_polled = false;
  std::optional<WaitExplanation> explanation;
};

/// Divides one thread's life into stretches, from its context switches or else from polls of the
/// scheduler's totals. Whatever the events, the stretches follow each other with no gap or overlap.
/// Each call appends those that are complete to `done`.
class WaitTracker {
 public:
  using Stretches = std::vector<Stretch>;

  void add_switch(Timestamp time, SwitchRecord::To state, Stretches& done);
  /// After the first reading that has a schedule, context switches are ignored.
  void add_reading(Timestamp time, const CpuReading& reading, Stretches& done);
  void add_stop(Timestamp time, const StopRecord& stop);
  /// A sample shows that the thread is on a CPU.
  void add_sample(Timestamp time, Stretches& done);
  /// Applies to the wait that the thread is in at `time`, if there is one.
  void explain(Timestamp time, const WaitExplanation& explanation, Stretches& done);
  /// With `keeps_young_wait`, a wait that has just begun stays open, as its stack may still come.
  void close_batch(Timestamp now, bool keeps_young_wait, Stretches& done);
  void exit(Timestamp time, Stretches& done);

  [[nodiscard]] bool has_switches() const { return activity_ && !polled_; }
  [[nodiscard]] bool is_off_cpu() const { return has_switches() && activity_ != Activity::running; }
  [[nodiscard]] bool may_be_running() const { return activity_ && activity_ != Activity::blocked; }
  [[nodiscard]] bool is_running_by_polls() const {
    return polled_ && (latest_poll_ || activity_ != Activity::blocked);
  }
  std::optional<WaitExplanation>& explanation() { return explanation_; }
  [[nodiscard]] Duration total(Activity activity) const { return totals_.at(index_of(activity)); }
  /// Whether running, blocked, preempted and stopped time add up to the thread's life so far.
  [[nodiscard]] bool is_balanced() const;

 private:
  void enter(const ActivityChange& change, Stretches& done);
  void advance(Timestamp now, Stretches& done);
  void end_stretch(Timestamp now, Stretches& done);
  void settle_polls(Stretches& done);

  std::optional<Activity> activity_;
  /// The thread counts as running, but may still be waiting for its first CPU.
  bool is_runnable_ = false;
  Timestamp born_;
  Timestamp activity_began_;
  std::optional<FailedRead> failed_read_;
  Timestamp done_until_;
  std::uint32_t waits_begun_ = 0;
  std::optional<WaitExplanation> explanation_;
  std::array<Duration, 4> totals_{};

  /// When the latest stop ended, and what all stops have added to the scheduler's totals.
  Timestamp released_at_;
  ScheduleTotals added_by_stops_;
  /// The poll up to which activities are known, and the latest one if that is later.
  std::optional<ScheduleTotals> polled_;
  std::optional<ScheduleTotals> latest_poll_;
  /// From the first poll after `polled_` to the one before `latest_poll_`.
  TimeRange unseen_;
};

}  // namespace stackwire::native
