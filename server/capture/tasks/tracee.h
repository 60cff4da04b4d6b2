#pragma once

#include <sys/user.h>

#include <optional>
#include <string>

#include "profile/native/records/records.h"
#include "server/system/host_arch.h"
#include "server/system/procfs.h"

/// The registers and the memory of one thread of another process.
namespace stackwire::native::tracee {

struct SystemCall {
  long number = 0;
  std::array<std::uint64_t, 6> arguments{};
};

/// Where a thread is.
struct Snapshot {
  /// The registers in the layout of a perf sample on this host: a 64-bit value for each bit of
  /// `register_mask`.
  std::string registers;
  std::uint64_t register_mask = 0;
  std::uint64_t program_counter = 0;
  std::uint64_t stack_pointer = 0;
  /// The architecture is unknown for a 32-bit process.
  Arch arch = kHostArch;
  /// The system call that the thread is blocked in.
  std::optional<SystemCall> call;
};

Snapshot snapshot_of(const user_regs_struct& registers);
/// The sample points into both arguments.
SampleRecord sample_of(const Snapshot& snapshot, std::string_view stack);
/// The registers of a thread that the calling thread has stopped. Returns nothing for a 32-bit
/// process, which has another layout.
std::optional<user_regs_struct> native_registers(int tid);

/// Parses the text of a blocked thread's /proc/TID/syscall, which has no registers but the stack
/// pointer and the program counter. Returns nothing if the thread is running.
std::optional<Snapshot> parse_blocked(std::string_view text);

/// Reads up to `bytes` bytes from `start`, and stops at the first page that is not mapped. The
/// thread need not be stopped.
std::string read_memory(int tid, std::uint64_t start, std::size_t bytes);

/// Writes to the program's writable memory.
void write_field(int tid, std::uint64_t address, std::uint32_t value);
/// Writes to the private copy of a read-only page, through a thread that the calling thread has
/// stopped. The code is padded with zeros to whole words.
bool write_code(int tid, std::uint64_t address, std::string_view code);

/// An entry of the process's auxiliary vector, such as AT_EXECFN.
std::optional<std::uint64_t> auxiliary_value(int tid, std::uint64_t type);

/// Nothing if ptrace may be used on the thread, and otherwise errno. The thread is not disturbed.
std::optional<int> access_error(int tid);
/// Why a process cannot be traced, given errno, with the remedy.
std::string refusal(int pid, int error);

}  // namespace stackwire::native::tracee
