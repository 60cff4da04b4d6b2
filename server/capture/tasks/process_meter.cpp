#include "server/capture/tasks/process_meter.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "profile/model/counter_names.h"
#include "server/capture/tasks/subject.h"
#include "server/system/cpu_clock.h"

namespace stackwire::native {
namespace {

using std::chrono::milliseconds;

std::int64_t bytes_of(std::string_view status, std::string_view key) {
  return static_cast<std::int64_t>(procfs::number_of(status, key)) << 10;
}

/// A final peak up to this may be that of the copy of stackwire that became the command. The copy
/// maps more of stackwire's code on the way to its exec, after it has been read here.
std::int64_t peak_before_exec(int pid) {
  constexpr std::int64_t kGrowthUntilExec = 3 << 20;
  return bytes_of(procfs::read(pid, "status").value_or(""), "VmHWM") + kGrowthUntilExec;
}

/// The times in this status are those of all the threads together.
procfs::Status status_of_process(int pid) {
  return procfs::parse_status(procfs::read(pid, "stat").value_or("")).value_or(procfs::Status{});
}

}  // namespace

ProcessMeter::ProcessMeter(int root, TaskTable& tasks,
                           std::function<std::optional<std::int64_t>()> final_peak)
    : root_(root),
      tasks_(tasks),
      final_peak_(std::move(final_peak)),
      root_peak_(peak_before_exec(root)) {
  for (auto& [pid, process] : tasks_.processes()) {
    const procfs::Status status = status_of_process(pid);
    process.kernel_time_before_capture = status.kernel_time;
    tree_time_before_ += process.cpu_time_before_capture + status.children_time;
  }
}

void ProcessMeter::emit_memory(int pid, Timestamp time, std::int64_t bytes) {
  tasks_.emit({time, pid, pid, CounterRecord{std::string(kResidentCounter), Unit::bytes, bytes}});
  if (pid != root_) return;
  root_peak_ = std::max(root_peak_, bytes);
  root_read_at_ = time;
}

void ProcessMeter::read_subject(int pid, TaskProcess& process) {
  // No event tells of a new title. Most processes set theirs soon after they start.
  constexpr std::size_t kLongestGap = 16;
  const std::size_t count = ++process.meter.readings;
  if ((!std::has_single_bit(count) && count % kLongestGap != 0) || !process.tids.contains(pid))
    return;
  std::string subject = subject_in(procfs::read(pid, "cmdline").value_or(""));
  if (subject.empty() || subject == process.meter.subject) return;
  const std::optional<procfs::Status> status = procfs::status(pid, pid);
  if (!status) return;
  process.meter.subject = subject;
  tasks_.emit({monotonic_now(), pid, pid, NameRecord{status->name, false, std::move(subject)}});
}

void ProcessMeter::read_counters(int pid, TaskProcess& process) {
  read_subject(pid, process);
  auto& meter = process.meter;
  const Timestamp now = monotonic_now();
  // A leader that has exited shows no memory, so any thread that is alive is asked.
  const std::string status = procfs::read(*process.tids.begin(), "status").value_or("");
  const std::int64_t resident = bytes_of(status, "VmRSS");
  const std::int64_t peak = bytes_of(status, "VmHWM");
  // The kernel keeps the highest value, which shows a spike that came and went between readings.
  const bool is_recent = meter.peak_bytes > 0 || process.cpu_time_before_capture == Duration{};
  if (is_recent && peak != meter.peak_bytes && peak > resident)
    emit_memory(pid, now - std::chrono::microseconds(500), peak);
  if (resident > 0) emit_memory(pid, now, resident);

  const bool has_jumped = std::abs(resident - meter.resident_bytes) > meter.resident_bytes / 10;
  meter.spacing = std::clamp<Duration>(has_jumped ? Duration{} : 2 * meter.spacing,
                                       milliseconds(20), milliseconds(250));
  meter.due = now + meter.spacing;
  meter.resident_bytes = resident;
  meter.peak_bytes = peak;

  // Over a shorter time, the scheduler's ticks would make the share of a core erratic.
  const Duration length = now - meter.cpu_read_at;
  if (length < milliseconds(80)) return;
  const std::optional<Duration> before = std::exchange(meter.cpu_time, cpu_time_of(pid));
  // Viewers draw a reading from its time on, so it has the start of the stretch that it is of.
  const Timestamp start = std::exchange(meter.cpu_read_at, now);
  if (!before || !meter.cpu_time) return;
  tasks_.emit({start, pid, pid,
               CounterRecord{"CPU %", Unit::count, (*meter.cpu_time - *before) * 100 / length}});
}

Timestamp ProcessMeter::run() {
  const Timestamp now = monotonic_now();
  if (now < next_run_ || tasks_.is_before_exec()) return Timestamp::max();
  for (auto& [pid, process] : tasks_.processes()) {
    has_had_children_ |= pid != root_;
    // Most processes of a shell script end too soon to need counters.
    if (!process.meter.due) process.meter.due = now + milliseconds(pid == root_ ? 0 : 50);
    if (now >= process.meter.due && !process.tids.empty()) read_counters(pid, process);
  }
  next_run_ = now + std::max<Duration>(milliseconds(5), 50 * (monotonic_now() - now));
  return Timestamp::max();
}

void ProcessMeter::catch_up(Timestamp now) {
  Duration tree_time = -tree_time_before_;
  for (const auto& [pid, process] : tasks_.processes()) {
    const procfs::Status status = status_of_process(pid);
    const std::optional<Duration> time = cpu_time_of(pid);
    tree_time += time.value_or(Duration{}) + status.children_time;
    // perf events leave a process whose exec grants privileges, and then its threads explain
    // nothing.
    if (!time || (process.tids.empty() && process.is_in_exec && tasks_.has_perf_records()))
      continue;
    tasks_.emit(
        {now, pid, pid,
         ProcessReading{.cpu_time = *time - process.cpu_time_before_capture,
                        .kernel_time = status.kernel_time - process.kernel_time_before_capture}});
  }
  tasks_.emit({now, root_, root_, ProcessReading{tree_time, true}});
  // The kernel mixes the peaks of a process's children into its final one.
  const std::optional<std::int64_t> peak = has_had_children_ ? std::nullopt : final_peak_();
  if (peak > root_peak_ && root_read_at_ != Timestamp{})
    emit_memory(root_, root_read_at_ + std::chrono::microseconds(500), *peak);
}

}  // namespace stackwire::native
