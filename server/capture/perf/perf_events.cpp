#include "server/capture/perf/perf_events.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <bit>
#include <span>

#include "server/capture/perf/page_faults.h"
#include "server/system/host_arch.h"
#include "server/system/procfs.h"

namespace stackwire::native {
namespace {

/// This many descriptors are left for the server's sockets, and for reading binaries and /proc.
constexpr rlim_t kSpareDescriptors = 48;

Descriptor open_event(const perf_event_attr& attributes, int tid, int cpu) {
  return Descriptor(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

/// An event that never fires.
perf_event_attr quiet_event() {
  perf_event_attr attributes{
      .type = PERF_TYPE_SOFTWARE, .size = sizeof attributes, .config = PERF_COUNT_SW_DUMMY};
  attributes.disabled = attributes.exclude_kernel = attributes.exclude_hv = 1;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  return attributes;
}

/// Whether the kernel takes the probe's change to an event that it is known to accept.
bool kernel_accepts(const auto& change) {
  perf_event_attr attributes = quiet_event();
  change(attributes);
  return static_cast<bool>(open_event(attributes, 0, -1));
}

rlim_t soft_limit(int resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

/// A sample takes the whole size of the copy in its ring, however little of that the stack fills.
std::uint32_t affordable_stack_bytes(std::size_t ring_bytes, Duration interval) {
  // The ring has to last while its reader waits for a CPU.
  constexpr Duration kLongestWait = std::chrono::milliseconds(50);
  // The frames of Node.js' event loop alone take more than 16 KiB.
  const std::size_t least = interval >= std::chrono::milliseconds(1) ? 32 << 10 : 16 << 10;
  const std::size_t samples = std::max<Duration::rep>(kLongestWait / interval, 1);
  return static_cast<std::uint32_t>(std::max(std::bit_floor(ring_bytes / samples), least));
}

}  // namespace

std::optional<std::string> perf_refusal() {
  if (open_event(quiet_event(), 0, -1)) return std::nullopt;
  const std::string cause = std::generic_category().message(errno);
  const std::string paranoid = procfs::setting("kernel/perf_event_paranoid");
  return fmt::format(
      "perf events are refused ({}; kernel.perf_event_paranoid is {}). {}", cause, paranoid,
      std::atoi(paranoid.c_str()) > 2
          ? "To allow them, run: sudo sysctl kernel.perf_event_paranoid=2"
          : "That setting allows them, so a container or seccomp filter is blocking them: "
            "run the container with --cap-add PERFMON");
}

bool may_sample_cpus() { return static_cast<bool>(open_event(quiet_event(), -1, sched_getcpu())); }

PerfEvents::PerfEvents(const CapturePlan& plan, const std::set<int>& cpus)
    : attributes_(quiet_event()),
      stack_bytes_may_shrink_(plan.stack_bytes_may_shrink),
      with_switches_(plan.ledger.with_switches),
      with_faults_(plan.samples_page_faults) {
  const bool by_frame_pointers = plan.unwind == Unwinding::frame_pointers;
  const bool with_kernel = kernel_accepts([](perf_event_attr& probe) { probe.exclude_kernel = 0; });
  layout_ = {
      .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
      .sample_id_all = true,
      .period = static_cast<std::uint64_t>(plan.interval.count()),
      .arch = kHostArch};
  if (with_kernel || by_frame_pointers) layout_.sample_type |= PERF_SAMPLE_CALLCHAIN;
  if (!by_frame_pointers) {
    layout_.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    layout_.register_mask = traits_of(kHostArch).perf_mask();
  }
  if (with_faults_) {
    layout_.sample_type |= PERF_SAMPLE_ADDR;
    // The size of the page needs Linux 5.11.
    if (kernel_accepts(
            [](perf_event_attr& probe) { probe.sample_type = PERF_SAMPLE_DATA_PAGE_SIZE; }))
      layout_.sample_type |= PERF_SAMPLE_DATA_PAGE_SIZE;
  }

  perf_event_attr& event = attributes_;
  event.config = PERF_COUNT_SW_CPU_CLOCK;
  event.sample_period = layout_.period;
  event.sample_type = layout_.sample_type;
  event.sample_regs_user = layout_.register_mask;
  event.sample_stack_user = by_frame_pointers ? 0 : plan.stack_bytes;
  event.exclude_kernel = !with_kernel;
  // Recent kernels refuse an ordinary user a call chain that could have kernel frames in it.
  event.exclude_callchain_kernel = !with_kernel;
  event.exclude_callchain_user = !by_frame_pointers;
  event.disabled = event.enable_on_exec = plan.scope.is_held;
  event.sample_id_all = 1;
  event.inherit = !plan.samples_cpus;
  event.exclude_idle = plan.samples_cpus;
  event.mmap = event.mmap2 = event.comm = event.comm_exec = event.task = 1;
  event.build_id =
      kernel_accepts([](perf_event_attr& probe) { probe.build_id = 1; });  // Linux 5.12.
  map_rings(cpus);
}

void PerfEvents::add_cpu(int cpu) {
  if (std::ranges::count(rings_, cpu, &PerfRing::cpu) > 0) return;
  // The command has long called exec, so the new events must start at once.
  attributes_.disabled = attributes_.enable_on_exec = 0;
  map_rings({cpu});
}

bool PerfEvents::try_rings(const std::set<int>& cpus, std::size_t bytes, Rings& mapped) {
  // The rings belong to events of this process, so they outlast any thread that is sampled.
  perf_event_attr owner = quiet_event();
  owner.watermark = 1;
  owner.wakeup_watermark = static_cast<std::uint32_t>(bytes / 4);
  std::vector<std::shared_ptr<PerfRing>> rings;
  for (const int cpu : cpus) {
    Descriptor event = open_event(owner, getpid(), cpu);
    if (!event && errno == ENODEV) continue;  // The CPU has just gone offline.
    if (!event) throw system_failure("cannot open a perf event");
    if (!rings.emplace_back(PerfRing::map(std::move(event), cpu, bytes, layout_))) return false;
  }
  std::ranges::move(rings, std::back_inserter(mapped));
  return true;
}

void PerfEvents::map_rings(const std::set<int>& cpus) {
  // A sample takes the whole copy size in the ring, however little of it is used.
  const std::size_t largest = std::size_t{attributes_.sample_stack_user == 0 ? 1U : 8U} << 20;
  constexpr std::size_t kForAllCpus = std::size_t{256} << 20;
  const std::size_t smallest = std::max<std::size_t>(
      std::bit_ceil(std::size_t{2} * attributes_.sample_stack_user + 4096), getpagesize());
  const std::size_t wanted =
      std::bit_floor(std::min(largest, kForAllCpus / (rings_.size() + cpus.size())));
  const std::size_t first_ring = rings_.size();
  for (std::size_t bytes = std::max(wanted, smallest); bytes >= smallest; bytes /= 2) {
    if (try_rings(cpus, bytes, rings_)) return map_fault_rings(first_ring);
  }
  throw Error(fmt::format(
      "cannot lock {} KiB per CPU for samples (kernel.perf_event_mlock_kb is {}, ulimit "
      "-l is {}). Raise either limit, stop other profilers, or lower --stack-size.",
      smallest >> 10, procfs::setting("kernel/perf_event_mlock_kb"),
      soft_limit(RLIMIT_MEMLOCK) >> 10));
}

/// The fault rings take whatever locked memory is left. Without them, growth in huge pages has no
/// stack.
void PerfEvents::map_fault_rings(std::size_t first_ring) {
  if (!with_faults_ || fault_rings_.size() != first_ring) return;
  std::set<int> cpus;
  for (const auto& ring : std::span(rings_).subspan(first_ring)) cpus.insert(ring->cpu());
  for (std::size_t bytes = 512 << 10; bytes >= std::max<std::size_t>(32 << 10, getpagesize());
       bytes /= 2) {
    if (try_rings(cpus, bytes, fault_rings_)) return;
  }
}

void PerfEvents::record_every_fault(bool is_on) {
  for (const auto& [cpu, event] : every_fault_events_)
    ioctl(event.get(), is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
  records_every_fault_ = is_on;
}

std::vector<int> PerfEvents::sampling_events(int cpu) const {
  std::vector<int> descriptors;
  for (auto [event, end] = events_.equal_range(cpu); event != end; ++event)
    descriptors.push_back(event->second.get());
  return descriptors;
}

void PerfEvents::stop_switches() {
  // The events are disabled, not closed. The kernel swaps the events of a parent and its child
  // cheaply only while neither has lost one (`context_equiv` in kernel/events/core.c).
  for (const auto& [cpu, event] : switch_events_) ioctl(event.get(), PERF_EVENT_IOC_DISABLE, 0);
  with_switches_ = false;
}

PerfEvents::Attached PerfEvents::attach(int pid, int tid, std::size_t first_ring) {
  const auto rings = std::span(rings_).subspan(first_ring);
  Attached result = open_on_each_cpu(attributes_, pid, tid, rings, events_);
  if (result == Attached::yes && with_switches_) {
    perf_event_attr switches = further_event(PERF_COUNT_SW_DUMMY);
    switches.context_switch = 1;
    result = open_on_each_cpu(switches, pid, tid, rings, switch_events_);
  }
  return result == Attached::yes && with_faults_ ? attach_for_faults(pid, tid, first_ring) : result;
}

void PerfEvents::attach_to_cpu(int cpu) {
  const auto ring = std::ranges::find(rings_, cpu, &PerfRing::cpu);
  if (ring == rings_.end()) return;
  events_.erase(cpu);
  if (open_on_each_cpu(attributes_, -1, -1, {ring, 1}, events_) != Attached::yes)
    throw Error("there are too few file descriptors for a perf event on each CPU");
}

void PerfEvents::close_finished_events() {
  for (auto* events : {&events_, &switch_events_, &every_fault_events_}) {
    std::erase_if(*events, [](const auto& entry) {
      pollfd state{entry.second.get()};
      return poll(&state, 1, 0) == 1 && (state.revents & POLLHUP) != 0;
    });
  }
}

perf_event_attr PerfEvents::further_event(std::uint64_t kind) const {
  perf_event_attr event = attributes_;
  event.config = kind;
  event.mmap = event.mmap2 = event.comm = event.comm_exec = event.task = event.build_id = 0;
  return event;
}

PerfEvents::Attached PerfEvents::attach_for_faults(int pid, int tid, std::size_t first_ring) {
  // A minor fault is counted once the page is mapped, so its size is known.
  perf_event_attr faults = further_event(PERF_COUNT_SW_PAGE_FAULTS_MIN);
  // Faults come in bursts, which must not crowd the ticks out of their ring.
  faults.sample_stack_user = std::min(faults.sample_stack_user, 16U << 10);
  faults.sample_period = kFaultPeriod;
  const Attached result =
      open_on_each_cpu(faults, pid, tid, std::span(rings_).subspan(first_ring), events_);
  if (result != Attached::yes || first_ring >= fault_rings_.size()) return result;
  faults.sample_stack_user = std::min(faults.sample_stack_user, 4U << 10);
  faults.sample_period = 1;
  faults.disabled |= !records_every_fault_;
  return open_on_each_cpu(faults, pid, tid, std::span(fault_rings_).subspan(first_ring),
                          every_fault_events_);
}

PerfEvents::Attached PerfEvents::open_on_each_cpu(perf_event_attr attributes, int pid, int tid,
                                                  std::span<const std::shared_ptr<PerfRing>> rings,
                                                  std::multimap<int, Descriptor>& opened) const {
  // A program that samples itself needs descriptors for its own work too.
  const rlim_t limit = soft_limit(RLIMIT_NOFILE);
  const rlim_t spare = pid == getpid() ? limit / 2 : kSpareDescriptors;
  std::multimap<int, Descriptor> events;
  const std::uint32_t stack_bytes = attributes.sample_stack_user;
  for (const auto& ring : rings) {
    if (stack_bytes_may_shrink_) {
      attributes.sample_stack_user =
          std::min(stack_bytes, affordable_stack_bytes(ring->size(), Duration(layout_.period)));
    }
    const Descriptor& event =
        events.emplace(ring->cpu(), open_event(attributes, tid, ring->cpu()))->second;
    if (!event && errno == ESRCH) return Attached::thread_gone;
    if (event ? event.get() + spare > limit : errno == EMFILE) {
      return Attached::no_descriptors;
    }
    if (!event && (errno == EACCES || errno == EPERM)) {
      throw Error(
          fmt::format("cannot sample pid {}: it belongs to another user, or is set-user-id "
                      "(kernel.perf_event_paranoid is {}). "
                      "Run stackwire as that user, or with sudo.",
                      pid, procfs::setting("kernel/perf_event_paranoid")));
    }
    if (!event || ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor()) != 0) {
      throw system_failure(fmt::format("cannot sample pid {}", pid));
    }
  }
  opened.merge(events);
  return Attached::yes;
}

}  // namespace stackwire::native
