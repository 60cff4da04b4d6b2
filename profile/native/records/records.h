#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "profile/base/time.h"
#include "profile/model/diagnostic.h"
#include "profile/model/waits.h"
#include "profile/native/machine/arch.h"
#include "profile/native/records/suspended_task.h"

namespace stackwire::loss {
/// Sampled allocations or frees that did not fit into the allocation sampler's buffer.
inline constexpr std::string_view kAllocationsDropped = "allocations_dropped";
}  // namespace stackwire::loss

/// The records that describe the sampled programs. They come from the kernel, a file or ptrace.
namespace stackwire::native {

class Splicer;

/// The name of the preloaded allocation sampler's file.
inline constexpr std::string_view kHeapSamplerLibrary = "libstackwire-heap.so";

struct KernelThreadId {
  std::int32_t pid = 0;
  std::int32_t tid = 0;

  bool operator==(const KernelThreadId&) const = default;
};

/// What was seen of a blocked thread's system call.
struct WaitFacts {
  WaitCause cause = WaitCause::other;
  /// False where the call serves many purposes, as `futex` does. The frames above it then decide.
  bool is_certain = true;
  std::string object;
  std::optional<KernelThreadId> ender;
  PeerState peer = PeerState::unknown;
};

enum class SampleOrigin : std::uint8_t {
  tick,         ///< A perf event or a timer took it, and `period` is its weight.
  unread_tick,  ///< A tick whose script frames were not read, which therefore has no stack.
  /// ptrace stopped the thread while it ran its own code. The ledger decides the weight.
  stop_in_user_mode,
  /// ptrace stopped the thread on its way out of a system call or a page fault.
  stop_in_kernel,
  page_fault,  ///< A page fault, which stands for `period` bytes that became resident.
  allocation,  ///< The allocation of `period` bytes at `block_address`.
  mapping,     ///< An anonymous mapping of `period` bytes at `block_address`.
};

/// The views point into whatever the record was decoded from.
struct SampleRecord {
  /// The perf event that took the sample.
  std::uint64_t event_id = 0;
  std::uint64_t period = 0;
  ProcessAddress ip{};
  bool in_kernel = false;
  /// 64-bit addresses, innermost first, among perf's context markers.
  std::string_view call_chain;
  /// A chain with exactly this many addresses was cut short. The default is that of
  /// kernel.perf_event_max_stack.
  std::uint32_t max_chain_length = 127;
  std::optional<std::uint32_t> cpu;
  /// Only a perf.data file has the next two fields: the values of counters as `read_format` lays
  /// them out, and the CPU's last branches, newest first, with 24 bytes for each.
  std::string_view counters;
  std::string_view branches;
  Arch user_arch = Arch::unknown;
  std::uint64_t register_mask = 0;
  /// The registers, packed for `Registers::from_perf`. Empty if they were not copied.
  std::string_view registers;
  /// The user stack, from the stack pointer up.
  std::string_view stack;
  /// The rest of the record. With `--dedup_stack`, hiperf puts the id of a stored stack there.
  std::string_view tail;
  /// What was read of a script runtime when the sample was taken, or null.
  std::shared_ptr<Splicer> splicer;
  SampleOrigin origin = SampleOrigin::tick;
  /// If set, the record is the stack of a blocked thread, and not a sample of CPU time.
  std::shared_ptr<const WaitFacts> wait;
  std::uint64_t block_address = 0;
  /// For an allocation, the mean number of bytes from one sample to the next.
  std::uint64_t mean_interval = 0;
};

/// A sampled block was freed, or memory was unmapped.
struct ReleaseRecord {
  std::uint64_t address = 0;
  /// The length that was unmapped, or 0 if a block was freed.
  std::uint64_t unmapped_bytes = 0;
  /// Whether a runtime freed it while shutting down, so that the program itself never did.
  bool is_at_exit = false;
};

/// Executable memory was mapped, over whatever was there.
struct MapRecord {
  ProcessAddress start{};
  std::uint64_t length = 0;
  FileOffset offset{};
  std::string path;
  /// In hexadecimal. Empty if unknown.
  std::string build_id;
  std::uint64_t inode = 0;
  bool in_kernel = false;
  /// The device and the inode's generation, encoded as in `FileIdentity`.
  std::uint64_t device = 0;
  std::uint32_t generation = 0;
};

struct NameRecord {
  std::string name;
  bool exec = false;
  /// For a main thread, the file that the process works on. Empty if it is not known.
  std::string subject;
  /// For a main thread, the path of the process's cgroup. Empty if it was not read.
  std::string cgroup;
};

/// A new thread, which is a new process if its pid is not its parent's.
struct ForkRecord {
  std::int32_t parent_pid = 0;
  std::int32_t parent_tid = 0;
};

struct ExitRecord {};

struct SwitchRecord {
  /// `runnable` is for a thread found when sampling starts: it is on a CPU, or waits for one.
  /// `woken` is for a blocked thread whose stack could not be read, because its wait was over. The
  /// kernel records the end of a wait only when the thread gets a CPU.
  /// `paused` is for a thread that may have been blocked while stackwire was too late to read it.
  enum class To : std::uint8_t { running, runnable, blocked, preempted, woken, paused };
  To to = To::running;
  std::optional<std::uint32_t> cpu;

  [[nodiscard]] bool is_failed_read() const { return to == To::woken || to == To::paused; }
};

/// The kernel's own account of a thread, since the thread started.
struct CpuReading {
  /// What a poller adds where there are no records of context switches.
  struct Schedule {
    /// How often the thread has blocked.
    std::uint64_t waits = 0;
    bool is_blocked = false;
    /// The last moment at which it is known not to have run since the previous reading.
    Timestamp unchanged_until;
  };

  Duration cpu_time{};
  /// How long it has waited for a CPU, as of the last time that it got one.
  Duration queued_time{};
  /// The part of `cpu_time` that it spent in the kernel, in steps of 10 ms.
  std::optional<Duration> kernel_time;
  /// False while the thread may be on a CPU, where `cpu_time` lags by up to a scheduler tick.
  bool is_exact = false;
  /// Whether the totals include time from before the recording, so that only their growth counts.
  bool is_baseline = false;
  std::optional<Schedule> schedule;
};

/// The CPU time that the kernel has accounted to a process during the recording.
struct ProcessReading {
  Duration cpu_time{};
  /// Whether it also covers all the descendants of the process, those that have ended too. With the
  /// pid 0, it covers all the processes of a group.
  bool with_descendants = false;
  /// The part of its own time that it spent in the kernel, in steps of 10 ms.
  std::optional<Duration> kernel_time;
};

/// stackwire has kept the thread off the CPU for `length`, up to the record's time.
struct StopRecord {
  Duration length{};
  /// The scheduler counts a stop by ptrace as a wait, and any other as a preemption.
  bool is_by_ptrace = false;
};

struct CounterRecord {
  std::string name;
  Unit unit = Unit::count;
  std::int64_t value = 0;
};

struct LossRecord {
  /// One of the names in `loss`.
  std::string_view cause;
  /// A count of 0 means that samples may be getting lost, and a later record will give the number.
  std::uint64_t count = 1;
  std::optional<Diagnostic> explanation;
};

/// Something that happened to the program at the record's time.
struct MarkerRecord {
  std::string name;
  std::string track;
};

/// What a task of the record's process has been doing since a moment before the record's time.
struct AwaitRecord {
  std::uint64_t task = 0;
  Timestamp since;
  /// Null if it is no longer suspended.
  std::shared_ptr<const SuspendedTask> state;
  /// False if only what is known about the wait has changed, such as the holder of its lock.
  bool is_new_wait = true;
  PeerState peer = PeerState::unknown;
  /// The task that was seen to hold the lock, as it was then, or null.
  std::shared_ptr<const SuspendedTask> holder;
};

struct Record {
  /// Zero if the record has no time.
  Timestamp time;
  std::int32_t pid = 0;
  std::int32_t tid = 0;
  std::variant<SampleRecord, MapRecord, NameRecord, ForkRecord, ExitRecord, SwitchRecord,
               CpuReading, ProcessReading, StopRecord, CounterRecord, LossRecord, Diagnostic,
               MarkerRecord, AwaitRecord, ReleaseRecord>
      body;
};

}  // namespace stackwire::native
