#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <span>
#include <thread>

#include "profile/model/losses.h"
#include "server/capture/feed/crash_watcher.h"
#include "server/capture/feed/feed.h"
#include "server/capture/perf/perf_events.h"
#include "server/capture/perf/still_sampler.h"
#include "server/capture/perf/thread_attacher.h"
#include "server/capture/permissions/memory_refusal.h"
#include "server/capture/waits/wait_watcher.h"
#include "server/system/online_cpus.h"

namespace stackwire::native {
namespace {

/// What runs on a CPU that has just come online is missed for this long at most.
constexpr Duration kCheckCpusEvery = std::chrono::milliseconds(20);

class PerfFeed final : public Feed {
 public:
  explicit PerfFeed(const FeedOptions& options)
      : scripts_(options.scripts),
        with_switches_(options.switches),
        cpu_list_(options.pid),
        online_cpus_(cpu_list_.read()),
        events_(options, online_cpus_),
        crashes_(options.pid),
        queue_(scripts_),
        attacher_(options, events_, draining_, queue_),
        still_(options) {
    if (options.waits) {
      waits_.emplace(options, queue_);
      queue_.set_listener([this](const Record& record) { waits_->note(record); });
    }
    crashes_.watch(options.pid, "");
    const std::scoped_lock lock(sorting_);
    drainer_ = std::jthread([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        try {
          drain_when_woken(stop);
        } catch (...) {
          // Memory ran out. The record stays in its ring, and the kernel counts what overflows.
          std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
      }
    });
    attacher_.attach_to_program();
  }

  Records take() override {
    const std::scoped_lock lock(sorting_);
    // Each CPU has its ring, so only records from before this moment are sure to be in order.
    Records batch{.until = monotonic_now()};
    collect();
    const auto later = std::ranges::upper_bound(pending_, batch.until, {}, time_of);
    batch.records.assign(std::move_iterator(pending_.begin()), std::move_iterator(later));
    pending_.erase(pending_.begin(), later);

    RecordQueue notes;
    for (const HeldRecord& held : batch.records) {
      attacher_.note(held.record);
      follow_process(held.record, notes);
    }
    crashes_.report(notes);
    if (waits_) explain_unread_waits(batch.records, notes);
    std::ranges::move(notes.take(), std::back_inserter(batch.records));
    return batch;
  }

  void catch_up() override {
    drain();
    const std::scoped_lock lock(draining_);
    if (waits_) waits_->catch_up();
  }

  [[nodiscard]] RecordResolver::Timing timing() const override {
    return {.with_switches = with_switches_,
            .with_wait_stacks = waits_.has_value(),
            .user_only_period = waits_ && !events_.samples_kernel()
                                    ? Duration(events_.layout().period)
                                    : Duration{}};
  }

 private:
  /// A sample by ptrace is dated back by its weight, and needs the maps of the moment of its stop.
  static Timestamp time_of(const HeldRecord& held) {
    const auto* sample = std::get_if<SampleRecord>(&held.record.body);
    return held.record.time +
           Duration(sample != nullptr && sample->counts_kernel_time ? sample->period : 0);
  }

  /// Moves all new records to `pending_`, in time order.
  void collect() {
    drain();
    std::ranges::move(queue_.take(), std::back_inserter(pending_));
    {
      const std::scoped_lock lock(draining_);
      std::ranges::move(still_.take(), std::back_inserter(pending_));
    }
    std::ranges::stable_sort(pending_, {}, time_of);
  }

  void follow_process(const Record& record, RecordQueue& notes) {
    if (record.pid != record.tid && !std::holds_alternative<ExitRecord>(record.body)) return;
    if (std::holds_alternative<ForkRecord>(record.body)) crashes_.watch(record.pid, "");
    if (const auto* name = std::get_if<NameRecord>(&record.body)) {
      crashes_.watch(record.pid, name->name);
      if (name->exec) in_exec_[record.pid] = name->name;
    }
    if (std::holds_alternative<MapRecord>(record.body)) in_exec_.erase(record.pid);
    if (!std::holds_alternative<ExitRecord>(record.body)) return;
    crashes_.note_exit(record.pid, record.time);
    // When an exec grants privileges, the kernel takes the events off the process before it maps
    // the program, and reports that as an exit.
    if (const auto exec = in_exec_.extract(record.pid))
      notes.push(privileged_process_record(exec.mapped()));
  }

  /// perf events need less than reading memory does, so a process may have samples and yet no
  /// stacks for its waits. A process can lose that permission at any time.
  static void explain_unread_waits(const std::vector<HeldRecord>& records, RecordQueue& notes) {
    std::set<int> waiting;
    for (const HeldRecord& held : records) {
      const Record& record = held.record;
      const auto* change = std::get_if<SwitchRecord>(&record.body);
      if (change != nullptr && change->to == SwitchRecord::To::blocked) waiting.insert(record.pid);
      if (std::holds_alternative<ExitRecord>(record.body)) waiting.erase(record.tid);
    }
    for (const int pid : waiting) {
      if (const std::optional<std::string> refusal = memory_refusal(pid)) {
        notes.push({.body = WarningRecord{"Waits have no stack or cause, because stackwire may not "
                                          "read the program's memory: " +
                                          *refusal}});
      }
    }
  }

  /// Starts to sample on the CPUs that have come online.
  void follow_cpus() {
    if (monotonic_now() - cpus_checked_at_ < kCheckCpusEvery / 2) return;
    cpus_checked_at_ = monotonic_now();
    std::set<int> online = cpu_list_.read();
    if (online == online_cpus_) return;
    // The rings must not wait for the first attach, which can take long.
    const std::unique_lock lock(sorting_, std::try_to_lock);
    if (!lock) return;
    online_cpus_ = std::move(online);
    const std::size_t first_new = events_.rings().size();
    for (const int cpu : online_cpus_) {
      try {
        const std::scoped_lock events_lock(draining_);
        events_.add_cpu(cpu);
      } catch (const Error& error) {
        queue_.push({.body = LossRecord{
                         loss::kThreadNotSampled, 1,
                         fmt::format("CPU {} came online, and what runs on it is not sampled: {}",
                                     cpu, error.what())}});
      }
    }
    if (events_.rings().size() == first_new) return;
    collect();
    for (const HeldRecord& held : pending_) attacher_.note(held.record);
    attacher_.attach_to_new_rings(first_new, [this] { drain(); });
  }

  void drain() {
    const std::scoped_lock lock(draining_);
    for (PerfRing& ring : events_.rings()) {
      const bool was_full = ring.lacks_room_for(std::numeric_limits<std::uint16_t>::max());
      ring.drain([&](std::string_view bytes) {
        std::optional<Record> record = decode_record(bytes, events_.layout());
        if (!record || is_double(*record, ring.cpu())) return;
        last_record_at_ = std::max(last_record_at_, record->time);
        if (auto* change = std::get_if<SwitchRecord>(&record->body)) {
          change->cpu = ring.cpu();
          ++switches_;
        }
        if (auto* sample = std::get_if<SampleRecord>(&record->body);
            sample != nullptr && scripts_) {
          if (still_.takes(record->pid, queue_)) return;
          sample->splicer =
              scripts_->capture(record->pid, record->tid, ThreadMotion::running, *sample);
        }
        queue_.push(std::move(*record));
      });
      // The kernel reports a loss only with its next record, which may come after this batch.
      if (was_full)
        queue_.push({.time = last_record_at_, .body = LossRecord{loss::kLostByKernel, 0}});
    }
  }

  /// A thread that started during the attach can have inherited an event and got its own as well.
  bool is_double(const Record& record, int cpu) {
    if (std::holds_alternative<ExitRecord>(record.body)) {
      event_of_thread_.erase(event_of_thread_.lower_bound({record.tid, 0}),
                             event_of_thread_.lower_bound({record.tid + 1, 0}));
    }
    const auto* sample = std::get_if<SampleRecord>(&record.body);
    return sample != nullptr &&
           event_of_thread_.try_emplace({record.tid, cpu}, sample->event_id).first->second !=
               sample->event_id;
  }

  /// Gives the time in which it should be called again.
  Duration watch_waits() {
    if (!waits_) return std::chrono::seconds(1);
    const std::scoped_lock lock(draining_);
    limit_switches();
    waits_->look();
    const bool is_idle =
        !is_polling_ && monotonic_now() - last_record_at_ > std::chrono::seconds(1);
    // Whoever asks for a low rate wants a low cost, and looking is most of that.
    constexpr Duration kLongestPause = 10 * WaitWatcher::kLookEvery;
    const Duration two_samples(2 * events_.layout().period);
    return std::clamp(two_samples, (is_idle ? 5 : 1) * WaitWatcher::kLookEvery, kLongestPause);
  }

  /// Each record of a switch costs the program about a microsecond.
  void limit_switches() {
    constexpr Duration kWindow = std::chrono::milliseconds(50);
    constexpr double kMostRecordsPerCpuSecond = 20'000;
    const Timestamp now = monotonic_now();
    const double allowed =
        kMostRecordsPerCpuSecond * static_cast<double>(online_cpus_.size()) *
        std::chrono::duration<double>(std::max(kWindow, now - switches_since_)).count();
    if (static_cast<double>(switches_) > allowed && !std::exchange(is_polling_, true)) {
      events_.stop_switches();
      waits_->start_polling();
      queue_.push({.body = WarningRecord{
                       "Threads switched so often that a record of each switch would slow the "
                       "program. From then on, waits are taken from the scheduler's totals: their "
                       "sums hold, and their times are approximate."}});
    }
    if (now - switches_since_ < kWindow) return;
    switches_since_ = now;
    switches_ = 0;
  }

  void drain_when_woken(const std::stop_token& stop) {
    const Descriptor wake(eventfd(0, EFD_CLOEXEC));
    const std::stop_callback on_stop(stop, [&] { eventfd_write(wake.get(), 1); });
    std::vector<pollfd> watched = {{wake.get(), POLLIN}};
    while (!stop.stop_requested()) {
      follow_cpus();
      for (const PerfRing& ring : std::span(events_.rings()).subspan(watched.size() - 1))
        watched.push_back({ring.descriptor(), POLLIN});
      const Duration timeout = std::min(
          {watch_waits(), kCheckCpusEvery, scripts_ ? scripts_->longest_delay() : kCheckCpusEvery});
      poll(watched.data(), watched.size(),
           static_cast<int>(timeout / std::chrono::milliseconds(1)));
      drain();
    }
  }

  std::shared_ptr<ScriptReaders> scripts_;
  bool with_switches_;
  /// These three belong to the drainer, which is also the only thread that adds rings.
  OnlineCpus cpu_list_;
  std::set<int> online_cpus_;
  Timestamp cpus_checked_at_;
  std::mutex draining_;
  PerfEvents events_;
  CrashWatcher crashes_;
  /// The names of the processes that have called exec and mapped nothing since.
  std::map<int, std::string> in_exec_;
  RecordQueue queue_;
  /// It guards the two members below, and is locked before `draining_`.
  std::mutex sorting_;
  ThreadAttacher attacher_;
  std::vector<HeldRecord> pending_;
  /// It is used under `draining_`.
  StillSampler still_;
  std::map<std::pair<int, int>, std::uint64_t> event_of_thread_;
  /// These are used under `draining_`.
  std::optional<WaitWatcher> waits_;
  Timestamp last_record_at_ = monotonic_now();
  Timestamp switches_since_ = monotonic_now();
  std::uint64_t switches_ = 0;
  bool is_polling_ = false;
  std::jthread drainer_;
};

}  // namespace

std::unique_ptr<Feed> start_perf_feed(const FeedOptions& options) {
  return std::make_unique<PerfFeed>(options);
}

}  // namespace stackwire::native
