#include "profile/capture/wait_tracker.h"

#include <numeric>
#include <utility>

namespace stackwire::native {
namespace {

/// The stack of a wait that has lasted this long has been read, if it can be read at all.
constexpr Duration kTimeToExplain = std::chrono::milliseconds(20);
/// A thread is back on a CPU this soon after a stop or a wait, unless other threads keep it
/// waiting.
constexpr Duration kTimeToResume = std::chrono::microseconds(250);
/// The scheduler's totals lag while a thread runs, so polls of a running thread are taken together.
constexpr Duration kSettleRunningEvery = std::chrono::milliseconds(20);

}  // namespace

void WaitTracker::advance(Timestamp now, Stretches& done) {
  if (activity_ == Activity::stopped && !polled_ &&
      now > std::max(released_at_ + kTimeToResume, done_until_)) {
    end_stretch(released_at_, done);
    activity_ = Activity::preempted;
  }
  end_stretch(now, done);
}

void WaitTracker::end_stretch(Timestamp now, Stretches& done) {
  if (!activity_ || now <= done_until_) return;
  const TimeRange time{std::exchange(done_until_, now), now};
  totals_.at(index_of(*activity_)) += time.length();
  const bool was_prolonged = failed_read_ && now - failed_read_->time > kTimeToResume;
  done.push_back({.time = time,
                  .activity = *activity_,
                  .count = activity_ == Activity::stopped ? 0 : waits_begun_,
                  .is_short = waits_begun_ > 1 || now - activity_began_ < kTimeToExplain,
                  .failed_read = was_prolonged ? failed_read_ : std::nullopt,
                  .is_on_cpu = activity_ == Activity::running && !is_runnable_ && !polled_,
                  .is_polled = polled_.has_value(),
                  .explanation = explanation_});
  if (activity_ != Activity::stopped) waits_begun_ = 0;
}

void WaitTracker::enter(const ActivityChange& change, Stretches& done) {
  if (!activity_ && change.time > done_until_) {
    // A thread that calls exec revives the id of its leader, and the time between is no part of it.
    born_ += change.time - std::exchange(done_until_, change.time);
  }
  advance(change.time, done);
  activity_ = change.activity;
  activity_began_ = change.time;
  failed_read_.reset();
  waits_begun_ = change.count;
  is_runnable_ = false;
  explanation_.reset();
}

void WaitTracker::add_switch(Timestamp time, SwitchRecord::To state, Stretches& done) {
  using To = SwitchRecord::To;
  if (polled_) return;
  if (SwitchRecord{state}.is_failed_read()) {
    if (activity_ == Activity::blocked && !failed_read_ && time >= activity_began_)
      failed_read_ = {time, state == To::paused};
    return;
  }
  // If the first record of a runnable thread says that it got a CPU, it was waiting for one.
  if (is_runnable_ && state == To::running) activity_ = Activity::preempted;
  enter({time, state == To::blocked     ? Activity::blocked
               : state == To::preempted ? Activity::preempted
                                        : Activity::running},
        done);
  is_runnable_ = state == To::runnable;
}

void WaitTracker::add_sample(Timestamp time, Stretches& done) {
  is_runnable_ = false;
  if (has_switches() && activity_ == Activity::running) advance(time, done);
}

void WaitTracker::add_stop(Timestamp time, const StopRecord& stop) {
  released_at_ = time;
  added_by_stops_.stopped += stop.length;
  if (stop.is_by_ptrace) {
    ++added_by_stops_.waits;
  } else {
    added_by_stops_.preempted += stop.length;
  }
  const Activity seen_as = stop.is_by_ptrace ? Activity::blocked : Activity::preempted;
  // A thread that has long been preempted is waiting for other threads.
  if (!has_switches() || activity_ != seen_as ||
      (!stop.is_by_ptrace && activity_began_ < time - stop.length - kTimeToResume))
    return;
  activity_ = Activity::stopped;
  explanation_.reset();
}

void WaitTracker::add_reading(Timestamp time, const CpuReading& reading, Stretches& done) {
  if (has_switches() && activity_ == Activity::running) advance(time, done);
  if (!reading.schedule) return;
  const ScheduleTotals poll{
      .time = std::max(time, done_until_),
      .running = reading.cpu_time,
      .preempted = reading.queued_time - added_by_stops_.preempted,
      .stopped = added_by_stops_.stopped,
      .waits = static_cast<std::int64_t>(reading.schedule->waits) - added_by_stops_.waits,
      .is_blocked = reading.schedule->is_blocked};
  if (!polled_ || reading.is_baseline) {
    const Activity activity = poll.is_blocked ? Activity::blocked : Activity::running;
    if (activity_ != activity) enter({poll.time, activity}, done);
    polled_ = poll;
    latest_poll_.reset();
    return;
  }
  if (!latest_poll_ && polled_->is_blocked) {
    if (poll.is_blocked && poll.running == polled_->running) return;
    polled_->time = std::min(std::max(reading.schedule->unchanged_until, polled_->time), poll.time);
  }
  unseen_ = latest_poll_ ? TimeRange{unseen_.start, latest_poll_->time}
                         : TimeRange{poll.time, polled_->time};
  latest_poll_ = poll;
  if (poll.is_blocked || poll.time - polled_->time >= kSettleRunningEvery) settle_polls(done);
}

void WaitTracker::settle_polls(Stretches& done) {
  if (!latest_poll_) return;
  const Duration preempted_before = total(Activity::preempted);
  for (const ActivityChange& change : changes_between(*polled_, *latest_poll_, unseen_))
    enter(change, done);
  // The kernel counts a wait for a CPU only when it ends, so what did not fit is shown later.
  latest_poll_->preempted = polled_->preempted + total(Activity::preempted) - preempted_before;
  polled_ = std::exchange(latest_poll_, std::nullopt);
}

void WaitTracker::explain(Timestamp time, const WaitExplanation& explanation, Stretches& done) {
  if (activity_ != Activity::blocked || time < activity_began_ || latest_poll_) return;
  if (explanation_) {
    // If a lock has changed hands, the time until now goes to the earlier holder.
    if (explanation_->ender == explanation.ender) explanation_->read_at = time;
    advance(time, done);
  }
  explanation_ = explanation;
  explanation_->read_at = time;
}

void WaitTracker::close_batch(Timestamp now, bool keeps_young_wait, Stretches& done) {
  settle_polls(done);
  const bool is_blocked = activity_ == Activity::blocked;
  if (keeps_young_wait && is_blocked && !explanation_ && now - activity_began_ < kTimeToExplain)
    return;
  // A poller reports every thread that has run, so the others are still blocked.
  if (polled_ && is_blocked) polled_->time = std::max(polled_->time, now);
  advance(polled_ ? polled_->time : now, done);
}

void WaitTracker::exit(Timestamp time, Stretches& done) {
  settle_polls(done);
  advance(time, done);
  activity_.reset();
  polled_.reset();
  explanation_.reset();
  is_runnable_ = false;
}

bool WaitTracker::is_balanced() const {
  return std::reduce(totals_.begin(), totals_.end()) == done_until_ - born_;
}

}  // namespace stackwire::native
