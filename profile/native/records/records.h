#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "profile/base/time.h"
#include "profile/model/waits.h"
#include "profile/native/machine/arch.h"

/// What a sampler tells of the programs it watches, whether it is the kernel, a file or ptrace.
namespace stackwire::native {

class Splicer;

struct KernelThreadId {
  std::int32_t pid = 0;
  std::int32_t tid = 0;
};

/// What was seen of a blocked thread's system call.
struct WaitFacts {
  WaitCause cause = WaitCause::other;
  /// False where the call serves many purposes, as `futex` does. The frames above it then decide.
  bool is_certain = true;
  std::string object;
  std::optional<KernelThreadId> ender;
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
  /// A chain of just this many addresses was cut. It is kernel.perf_event_max_stack by default.
  std::uint32_t max_chain_length = 127;
  std::optional<std::uint32_t> cpu;
  /// These two are in a perf.data only: the values of counters as `read_format` lays them out, and
  /// the CPU's last branches, newest first, with 24 bytes for each.
  std::string_view counters;
  std::string_view branches;
  Arch user_arch = Arch::unknown;
  std::uint64_t register_mask = 0;
  /// As `Registers::from_perf` takes them. Empty if they were not copied.
  std::string_view registers;
  /// The user stack, from the stack pointer up.
  std::string_view stack;
  /// The rest of the record. With `--dedup_stack`, hiperf puts the id of a stored stack there.
  std::string_view tail;
  /// What was read of a script runtime when the sample was taken, or null.
  std::shared_ptr<Splicer> splicer;
  /// Whether `period` comes from the thread's CPU clock, and so includes its time in the kernel.
  bool counts_kernel_time = false;
  /// If set, this is no sample of time on a CPU, but the stack of the wait that the thread is in.
  std::shared_ptr<const WaitFacts> wait;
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
};

struct NameRecord {
  std::string name;
  bool exec = false;
};

/// A new thread, which is a new process if its pid is not its parent's.
struct ForkRecord {
  std::int32_t parent_pid = 0;
  std::int32_t parent_tid = 0;
};

struct ExitRecord {};

struct SwitchRecord {
  /// `runnable` is for a thread found when sampling starts: it is on a CPU, or waits for one.
  enum class To : std::uint8_t { running, runnable, blocked, preempted };
  To to = To::running;
  /// As `Wait::count`. With 0, the thread is still in the state that it was in.
  std::uint32_t count = 1;
  /// Whether it was worked out afterwards from the scheduler's totals. The state is then known to
  /// last only until the thread's next record.
  bool is_polled = false;
  std::optional<std::uint32_t> cpu;
};

struct LossRecord {
  /// One of the names in `loss`.
  std::string_view cause;
  /// With 0, samples may be getting lost, and a later record will tell how many.
  std::uint64_t count = 1;
  /// A warning to show with it, or empty.
  std::string advice;
};

/// Something that a reader of the profile must know.
struct WarningRecord {
  std::string sentence;
};

/// Something that happened to the program at the record's time.
struct MarkerRecord {
  std::string name;
  std::string track;
};

struct Record {
  /// Zero if the record has none.
  Timestamp time;
  std::int32_t pid = 0;
  std::int32_t tid = 0;
  std::variant<SampleRecord, MapRecord, NameRecord, ForkRecord, ExitRecord, SwitchRecord,
               LossRecord, WarningRecord, MarkerRecord>
      body;
};

}  // namespace stackwire::native
