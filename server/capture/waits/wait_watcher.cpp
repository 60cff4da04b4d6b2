#include "server/capture/waits/wait_watcher.h"

#include <algorithm>
#include <memory>

namespace stackwire::native {
namespace {

/// A wait is not read before it is this old. Most are over by then, and matter only in their sum.
constexpr Duration kShortWait = std::chrono::microseconds(500);

/// Looks take at most one part in so many of the time, and this much at once, as after an attach.
constexpr int kTimeShare = 10;
constexpr Duration kMostAllowance = std::chrono::milliseconds(100);

/// The sampler's own work waits meanwhile, so one call of `look` is shorter still.
constexpr Duration kLongestLook = std::chrono::milliseconds(1);

constexpr std::size_t kMostWithOpenFiles = 32;

/// The time to the next look at a wait of this age. It bounds the error of a polled wait's end.
Duration look_spacing(Duration age, std::size_t threads) {
  constexpr Duration kPerThread = std::chrono::microseconds(400);
  const Duration round = kPerThread * static_cast<Duration::rep>(threads);
  const Duration longest = std::max<Duration>(std::chrono::milliseconds(250), round);
  const Duration shortest = std::max(WaitWatcher::kLookEvery / 2, std::min(age, round));
  return std::clamp(age / 32, shortest, longest);
}

}  // namespace

WaitWatcher::WaitWatcher(FeedOptions options, RecordQueue& queue, BeforeRead before_read)
    : options_(std::move(options)),
      queue_(queue),
      before_read_(std::move(before_read)),
      facts_(recorded_, options_.files),
      allowance_(kMostAllowance) {}

void WaitWatcher::note(const Record& record) {
  using Kind = News::Kind;
  std::optional<Kind> kind;
  if (const auto* change = std::get_if<SwitchRecord>(&record.body);
      change != nullptr && !change->is_polled) {
    kind = change->to == SwitchRecord::To::blocked ? Kind::blocked : Kind::running;
  }
  if (const auto* name = std::get_if<NameRecord>(&record.body))
    kind = name->exec ? Kind::exec : Kind::alive;
  if (std::holds_alternative<ForkRecord>(record.body)) kind = Kind::alive;
  if (std::holds_alternative<ExitRecord>(record.body)) kind = Kind::gone;
  if (!kind || record.pid <= 0 || record.tid <= 0) return;
  const std::scoped_lock lock(news_mutex_);
  news_.push_back({{record.pid, record.tid}, record.time, *kind});
}

void WaitWatcher::take_news() {
  using Kind = News::Kind;
  std::vector<News> news;
  {
    const std::scoped_lock lock(news_mutex_);
    news.swap(news_);
  }
  // Each CPU's records come in turn.
  std::ranges::stable_sort(news, {}, &News::time);
  for (const auto& [id, time, kind] : news) {
    const auto [entry, is_new] = threads_.try_emplace(id.tid, id);
    WatchedThread& thread = entry->second;
    if (is_new) recorded_[id.tid] = id.pid;
    if (id.pid == id.tid && (kind == Kind::exec || kind == Kind::gone)) facts_.forget(id.pid);
    if (kind == Kind::gone) {
      set_due(thread, std::nullopt);
      recorded_.erase(id.tid);
      threads_.erase(entry);
    } else if (is_polling_) {
      if (!thread.due) set_due(thread, time);
    } else if (kind == Kind::blocked) {
      thread.blocked_since = time;
      set_due(thread, time + kShortWait);
    } else if (kind == Kind::running) {
      set_due(thread, std::nullopt);
    }
  }
}

void WaitWatcher::set_due(WatchedThread& thread, std::optional<Timestamp> due) {
  if (thread.due) agenda_.erase({*thread.due, thread.id.tid});
  thread.due = due;
  if (due) agenda_.emplace(*due, thread.id.tid);
}

void WaitWatcher::start_polling() {
  take_news();
  is_polling_ = true;
  for (auto& [tid, thread] : threads_) set_due(thread, monotonic_now());
}

void WaitWatcher::note_stop(int tid) {
  if (const auto found = threads_.find(tid); found != threads_.end()) ++found->second.stops;
}

void WaitWatcher::look() {
  take_news();
  const Timestamp start = monotonic_now();
  allowance_ = std::min(allowance_ + (start - std::exchange(allowed_at_, start)) / kTimeShare,
                        kMostAllowance);
  const Timestamp end = start + std::min(allowance_, kLongestLook);
  while (!agenda_.empty() && agenda_.begin()->first <= start && monotonic_now() < end) {
    look_at(threads_.at(agenda_.begin()->second), false);
  }
  allowance_ = std::max(allowance_ - (monotonic_now() - start), -kMostAllowance / kTimeShare);
}

void WaitWatcher::catch_up() {
  take_news();
  for (auto& [tid, thread] : threads_) {
    if (thread.due) look_at(thread, true);
  }
}

void WaitWatcher::look_at(WatchedThread& thread, bool complete) {
  const std::optional<CpuUse> use = thread.files.cpu_use();
  if (!use) {
    // It has gone. A late record of it can have brought it back, after the one of its exit.
    note({monotonic_now(), thread.id.pid, thread.id.tid, ExitRecord{}});
    set_due(thread, std::nullopt);
    return;
  }
  const bool is_blocked = !is_polling_ || poll(thread, *use, complete);
  if (is_blocked && (thread.read_at != use || thread.is_at_lock)) read_wait(thread, *use);

  const Timestamp now = monotonic_now();
  const Duration age = is_blocked ? now - thread.blocked_since : Duration{};
  if (is_polling_) {
    set_due(thread, now + look_spacing(age, threads_.size()));
  } else if (thread.read_at == use && thread.is_at_lock) {
    set_due(thread, now + std::max(age / 2, 4 * kLookEvery));
  } else {
    set_due(thread, std::nullopt);
  }
}

bool WaitWatcher::poll(WatchedThread& thread, const CpuUse& use, bool complete) {
  const std::optional<PolledSchedule::Look> before = thread.last_look;
  PolledSchedule::Look look{.time = monotonic_now(), .use = use};
  if (before && before->is_blocked && before->use == use) {
    look.waits = before->waits;
    look.is_blocked = true;
  } else {
    const std::optional<Scheduling> scheduling = thread.files.scheduling();
    // The totals must fit the state, and a thread that the sampler holds is in none of its own.
    if (!scheduling || scheduling->state == 't' || scheduling->state == 'Z') return false;
    look.is_blocked = scheduling->state != 'R';
    if (look.is_blocked && thread.files.cpu_use() != use) return false;
    look.waits = scheduling->waits - std::min(thread.stops, scheduling->waits);
    thread.blocked_since = look.time;
    thread.read_at.reset();
  }
  thread.last_look = look;
  for (const auto& [time, change] : thread.schedule.add(look, complete))
    queue_.push({time, thread.id.pid, thread.id.tid, change});
  return look.is_blocked;
}

void WaitWatcher::read_wait(WatchedThread& thread, const CpuUse& use) {
  const auto [pid, tid] = thread.id;
  const std::optional<tracee::Snapshot> snapshot = thread.files.blocked_at();
  if (!snapshot || (before_read_ && !before_read_(thread.id, snapshot->program_counter))) return;
  const Timestamp time = monotonic_now();
  const std::string stack = tracee::read_memory(tid, snapshot->stack_pointer, options_.stack_bytes);
  SampleRecord sample{.ip = ProcessAddress{snapshot->program_counter},
                      .user_arch = snapshot->arch,
                      .register_mask = snapshot->register_mask,
                      .registers = snapshot->registers,
                      .stack = stack};
  if (options_.scripts)
    sample.splicer = options_.scripts->capture(pid, tid, ThreadMotion::blocked, sample);
  // If it has had a turn meanwhile, the stack may not fit the registers.
  if (thread.files.cpu_use() != use) return;

  sample.wait = std::make_shared<const WaitFacts>(
      facts_.read(thread.id, snapshot->call, sample.splicer.get()));
  thread.read_at = use;
  thread.is_at_lock = sample.wait->cause == WaitCause::lock;
  queue_.push({time, pid, tid, std::move(sample)});
  if (threads_.size() > kMostWithOpenFiles) thread.files.rest();
}

}  // namespace stackwire::native
