#include "server/capture/tasks/process_meter.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "profile/model/counter_names.h"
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

ProcessMeter::ProcessMeter(const CapturePlan& plan, TaskTable& tasks,
                           std::function<std::optional<std::int64_t>()> final_peak)
    : plan_(plan),
      root_(plan.scope.pid),
      tasks_(tasks),
      final_peak_(std::move(final_peak)),
      root_peak_(peak_before_exec(root_)) {
  for (auto& [pid, process] : tasks_.processes()) take_baseline(pid, process);
  for (const int pid : plan.scope.group && !plan.samples_cpus
                           ? procfs::process_trees(plan.scope.roots())
                           : std::vector<int>()) {
    if (!tasks_.has_process(pid))
      tree_clock_.add_outsider(
          pid, cpu_time_of(pid).value_or(Duration{}) + status_of_process(pid).children_time);
  }
}

void ProcessMeter::take_baseline(int pid, TaskProcess& process) {
  if (process.cpu_time_before_capture == Duration{} ||
      std::exchange(process.meter.has_baseline, true))
    return;
  const procfs::Status status = status_of_process(pid);
  process.kernel_time_before_capture = status.kernel_time;
  tree_clock_.add_baseline(pid,
                           {process.cpu_time_before_capture + status.children_time, status.parent});
}

void ProcessMeter::emit_memory(int pid, Timestamp time, std::int64_t bytes) {
  tasks_.emit({time, pid, pid, CounterRecord{std::string(kResidentCounter), Unit::bytes, bytes}});
  if (pid != root_) return;
  root_peak_ = std::max(root_peak_, bytes);
  root_read_at_ = time;
}

void ProcessMeter::read_counters(int pid, TaskProcess& process) {
  constexpr Duration kLongestSpacing = milliseconds(250);
  auto& meter = process.meter;
  const Timestamp now = monotonic_now();
  // Most of a machine's processes are idle, and get readings only after they have run.
  if (plan_.scope.is_machine() &&
      cpu_time_of(pid) == meter.cpu_time.value_or(process.cpu_time_before_capture) &&
      std::exchange(meter.is_idle, true)) {
    meter.due = now + kLongestSpacing;
    meter.cpu_read_at = now;
    return;
  }
  // Most processes set their titles soon after they start.
  constexpr std::size_t kMostReadingsForTitle = 16;
  ++meter.readings;
  if (meter.readings % kMostReadingsForTitle == 0 || std::has_single_bit(meter.readings))
    tasks_.refresh_title(pid);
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
                                       milliseconds(20), kLongestSpacing);
  meter.due = now + meter.spacing;
  meter.resident_bytes = resident;
  meter.peak_bytes = peak;

  // Over a shorter time, the scheduler's ticks would make the share of a core erratic.
  const Duration length = now - meter.cpu_read_at;
  if (length < milliseconds(80)) return;
  const std::optional<Duration> before = std::exchange(meter.cpu_time, cpu_time_of(pid));
  // Viewers draw a reading from its time on, so it is dated at the start of the interval that it
  // measures.
  const Timestamp start = std::exchange(meter.cpu_read_at, now);
  meter.is_idle = before == meter.cpu_time;
  if (!before || !meter.cpu_time) return;
  tasks_.emit({start, pid, pid,
               CounterRecord{"CPU %", Unit::count, (*meter.cpu_time - *before) * 100 / length}});
}

Timestamp ProcessMeter::run() {
  const Timestamp now = monotonic_now();
  if (now < next_run_ || tasks_.is_before_exec()) return Timestamp::max();
  for (auto& [pid, process] : tasks_.processes()) {
    has_had_children_ |= pid != root_;
    take_baseline(pid, process);
    // Most processes of a shell script end too soon to need counters.
    if (!process.meter.due) process.meter.due = now + milliseconds(pid == root_ ? 0 : 50);
    if (now >= process.meter.due && !process.tids.empty()) read_counters(pid, process);
  }
  next_run_ = now + std::max<Duration>(milliseconds(5), 50 * (monotonic_now() - now));
  return Timestamp::max();
}

Duration ProcessMeter::read_clock_of(int pid, TaskProcess& process, Timestamp now) {
  take_baseline(pid, process);
  auto& meter = process.meter;
  const std::optional<Duration> time = cpu_time_of(pid);
  if (!time) return {};
  if (std::exchange(meter.time_at_status, time) != time) meter.status = status_of_process(pid);
  // perf events leave a process whose exec grants privileges, and then its threads explain nothing.
  if (!process.tids.empty() || !process.is_in_exec || !tasks_.has_perf_records()) {
    tasks_.emit({now, pid, pid,
                 ProcessReading{.cpu_time = *time - process.cpu_time_before_capture,
                                .kernel_time = meter.status.kernel_time -
                                               process.kernel_time_before_capture}});
  }
  return *time + meter.status.children_time;
}

void ProcessMeter::catch_up(Timestamp now) {
  if (plan_.samples_cpus) return;
  TreeClock::Readings present;
  for (auto& [pid, process] : tasks_.processes()) {
    const Duration time = read_clock_of(pid, process, now);
    if (time > Duration{}) present[pid] = {time, process.meter.status.parent};
  }
  const auto exists = [](int pid) { return cpu_time_of(pid).has_value(); };
  tasks_.emit(
      {now, root_, root_, ProcessReading{tree_clock_.advance(std::move(present), exists), true}});
  // The kernel mixes the peaks of a process's children into its final one.
  const std::optional<std::int64_t> peak = has_had_children_ ? std::nullopt : final_peak_();
  if (peak > root_peak_ && root_read_at_ != Timestamp{})
    emit_memory(root_, root_read_at_ + std::chrono::microseconds(500), *peak);
}

}  // namespace stackwire::native
