#include "server/capture/process_meter.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "server/capture/subject.h"
#include "server/system/cpu_clock.h"
#include "server/system/procfs.h"

namespace stackwire::native {
namespace {

std::optional<Duration> cpu_time_of(int pid) {
  clockid_t clock{};
  return clock_getcpuclockid(pid, &clock) == 0 ? read_clock(clock) : std::nullopt;
}

std::int64_t resident_bytes_of(int pid) {
  const std::string text = procfs::read(pid, "statm").value_or("");
  std::string_view pages = text;
  procfs::take_word(pages);
  return static_cast<std::int64_t>(procfs::take_number(pages)) * getpagesize();
}

}  // namespace

ProcessMeter::ProcessMeter(int pid, Wanted wanted) : root_(pid), wanted_(wanted) {
  is_root_a_child_ = procfs::status(pid, pid).value_or(procfs::Status{}).parent == getpid();
  for (const int member : procfs::process_tree(pid))
    note({.pid = member, .tid = member, .body = NameRecord{}});
  read();
  accounted_before_ = accounted_;
  lane_ends_.assign(sysconf(_SC_NPROCESSORS_ONLN), read_at_);
}

void ProcessMeter::note(const Record& record) {
  last_record_at_ = std::max(last_record_at_, record.time);
  const auto* name = std::get_if<NameRecord>(&record.body);
  if (record.pid != record.tid ||
      (name == nullptr && !std::holds_alternative<ForkRecord>(record.body)))
    return;
  auto known = std::ranges::find(processes_, record.pid, &MeteredProcess::pid);
  if (known == processes_.end()) known = processes_.insert(known, {.pid = record.pid});
  if (name != nullptr)
    known->subject = subject_in(procfs::read(record.pid, "cmdline").value_or(""));
}

void ProcessMeter::read() {
  read_at_ = monotonic_now();
  // Once a command has been waited for, its time is in this process's account of its children.
  const std::optional<procfs::Status> own =
      is_root_a_child_ ? procfs::status(getpid(), getpid()) : std::nullopt;
  Duration accounted = own ? own->children_time : Duration{};
  for (MeteredProcess& process : processes_) {
    const std::optional<Duration> cpu_time = cpu_time_of(process.pid);
    const std::optional<procfs::Status> status = procfs::status(process.pid, process.pid);
    process.has_gone = !cpu_time || !status;
    if (!cpu_time || !status) continue;
    accounted += *cpu_time + status->children_time;

    // Over a shorter time, the scheduler's ticks would make the share of a core erratic.
    constexpr Duration kCounterSpacing = std::chrono::milliseconds(80);
    if (!wanted_.counters || (process.cpu_time && read_at_ - process.read_at < kCounterSpacing))
      continue;
    if (process.cpu_time) {
      process.cpu_percent = {process.read_at,
                             (*cpu_time - *process.cpu_time) * 100 / (read_at_ - process.read_at)};
      if (status->state != 'Z') process.resident_bytes = resident_bytes_of(process.pid);
    }
    process.cpu_time = cpu_time;
    process.read_at = read_at_;
  }
  // The sum falls when a process outside the recording reaps one inside it.
  accounted_ = std::max(accounted_, accounted);
}

void ProcessMeter::complete(ProfileBuilder& batch, bool is_last) {
  for (MeteredProcess& process : processes_) {
    // A process with no thread in the batch has no name there either.
    if (std::ranges::count(batch.draft().processes, process.pid, &Process::pid) == 0) continue;
    const ProcessIndex index = batch.process(process.pid);
    batch.set_subject(index, process.subject);
    if (const auto bytes = std::exchange(process.resident_bytes, std::nullopt))
      batch.add_counter({index, "resident memory", Unit::bytes, {{process.read_at, *bytes}}});
    if (const auto percent = std::exchange(process.cpu_percent, std::nullopt))
      batch.add_counter({index, "CPU %", Unit::count, {*percent}});
  }
  std::erase_if(processes_, [](const MeteredProcess& process) { return process.has_gone; });
  if (wanted_.unsampled_time) add_unsampled_time(batch, is_last);
  // Attaching can miss some milliseconds, which are no news in a recording of seconds.
  if (is_last && unsampled_ > (accounted_ - accounted_before_) / 50) {
    batch.warn(
        "(not sampled) is CPU time that the kernel has accounted and no sample has caught, as of "
        "processes that live only a few milliseconds. A higher --rate catches more of it.");
  }
}

void ProcessMeter::add_unsampled_time(ProfileBuilder& batch, bool is_last) {
  const MetricId metric = batch.usual_metric();
  for (const Thread& thread : batch.draft().threads) {
    for (const Sample sample : thread.samples(metric)) sampled_ += sample.duration;
  }
  // A running thread's samples lag behind its account, so only a gap that stays is shown.
  const Duration accounted = accounted_ - accounted_before_;
  const Duration gap = accounted - sampled_;
  const Duration lasting = is_last ? gap : std::min(gap, last_gap_);
  last_gap_ = gap;
  const bool shows_gap = unsampled_ > Duration{};
  const Duration smallest =
      std::max<Duration>(std::chrono::milliseconds(20), shows_gap ? Duration{} : accounted / 50);
  if (lasting < smallest && !(is_last && shows_gap && lasting > Duration{})) return;

  // A thread can show no more time than has passed, so several cores' worth takes several threads.
  const StackId stack = batch.stack(StackId::idle, batch.function(kNotSampledFunction));
  constexpr std::uint64_t kAboveRealTids = 1'000'000'000;

  // The last reading can come after the end of the recording.
  const Timestamp end = std::min(read_at_, last_record_at_);
  Duration left = lasting;

  for (std::uint64_t lane = 0; lane < lane_ends_.size() && left > Duration{}; ++lane) {
    const Duration part = std::min(left, end - lane_ends_[lane]);
    if (part <= Duration{}) continue;
    lane_ends_[lane] = end;
    const ThreadIndex thread =
        batch.thread(batch.process(root_), kAboveRealTids + lane, Pacing::cpu_clock);
    batch.set_name(thread, kNotSampledFunction.name);
    // A recording takes only the samples that start inside it, so each is short.
    constexpr Duration kSlice = std::chrono::milliseconds(2);
    for (Timestamp start = end - part; start < end; start += kSlice)
      batch.add_sample(
          thread,
          {.time = start, .stack = stack, .duration = std::min(kSlice, end - start), .weight = 0});
    left -= part;
  }
  sampled_ += lasting - left;
  last_gap_ -= lasting - left;
  unsampled_ += lasting - left;
}

}  // namespace stackwire::native
