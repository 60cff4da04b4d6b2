#include "server/sources/native/ptrace/interrupted_call.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <tuple>

#include "profile/native/machine/byte_reader.h"

namespace stackwire::native {
namespace {

/// The kernel transfers no more in one call (MAX_RW_COUNT).
constexpr std::uint64_t kLargestTransfer = 0x7FFF'F000;

/// A set of signals in the thread's `status` file, with signal 1 as the lowest bit.
std::uint64_t signal_set(std::string_view status, std::string_view key) {
  std::string_view value = procfs::value_of(status, key);
  return procfs::take_number(value, 16);
}

[[maybe_unused]] bool has_pending_signal(int tid) {
  const std::string status = procfs::read(tid, "status").value_or("");
  return ((signal_set(status, "SigPnd") | signal_set(status, "ShdPnd")) &
          ~signal_set(status, "SigBlk")) != 0;
}

enum class FileKind : std::uint8_t { other, regular, pipe_or_terminal, socket, endless_device };

/// What a descriptor of the thread is open on. One that does not block counts as `other`.
FileKind blocking_file_kind(int tid, std::uint64_t descriptor) {
  const auto number = static_cast<int>(descriptor);
  struct stat file{};
  if (stat(fmt::format("/proc/{}/fd/{}", tid, number).c_str(), &file) != 0) return FileKind::other;
  if (S_ISREG(file.st_mode)) return FileKind::regular;
  // Major numbers are from the kernel's devices.txt. Number 1 has /dev/zero and /dev/urandom.
  const unsigned device = S_ISCHR(file.st_mode) ? major(file.st_rdev) : 0;
  if (device == 1) return FileKind::endless_device;
  const std::string info = procfs::read(tid, fmt::format("fdinfo/{}", number)).value_or("");
  std::string_view flags = procfs::value_of(info, "flags");
  if ((procfs::take_number(flags, 8) & O_NONBLOCK) != 0) return FileKind::other;
  if (S_ISSOCK(file.st_mode)) return FileKind::socket;
  const bool is_terminal = device == 4 || device == 5 || (device >= 136 && device <= 143);
  return S_ISFIFO(file.st_mode) || is_terminal ? FileKind::pipe_or_terminal : FileKind::other;
}

/// Whether a `recv` with these flags waits until its buffer is full. On a socket that carries
/// messages it never does, and a second call would join two of them.
bool receives_all(int tid, std::uint64_t descriptor, std::uint64_t flags) {
  if (static_cast<int>(flags & ~std::uint64_t{MSG_NOSIGNAL}) != MSG_WAITALL) return false;
  std::array<char, 32> name{};
  getxattr(fmt::format("/proc/{}/fd/{}", tid, static_cast<int>(descriptor)).c_str(),
           "system.sockprotoname", name.data(), name.size() - 1);
  const std::string_view protocol = name.data();
  return protocol.starts_with("TCP") || protocol == "UNIX-STREAM";
}

/// Whether the call, left alone, goes on until it has transferred all that it was asked to.
[[maybe_unused]] bool transfers_all(int tid, const tracee::SystemCall& call) {
  const auto& arguments = call.arguments;
  if (call.number == SYS_getrandom || call.number == SYS_copy_file_range) return true;
  const FileKind file = blocking_file_kind(tid, arguments[0]);
  switch (call.number) {
    case SYS_read:
    case SYS_readv: return file == FileKind::endless_device;
    case SYS_write:
    case SYS_writev: return file == FileKind::pipe_or_terminal || file == FileKind::socket;
    case SYS_sendfile: return file == FileKind::socket || file == FileKind::regular;
    case SYS_sendto: return file == FileKind::socket && (arguments[3] & MSG_DONTWAIT) == 0;
    case SYS_sendmsg: return file == FileKind::socket && (arguments[2] & MSG_DONTWAIT) == 0;
    case SYS_recvfrom:
      return file == FileKind::socket && receives_all(tid, arguments[0], arguments[3]);
    case SYS_recvmsg:
      return file == FileKind::socket && receives_all(tid, arguments[0], arguments[2]);
    default: return false;
  }
}

}  // namespace

bool is_ignored_signal(int tid, int signal) {
  const std::string status = procfs::read(tid, "status").value_or("");
  const std::uint64_t bit = std::uint64_t{1} << (signal - 1);
  const bool by_default =
      signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH;
  return (signal_set(status, "SigIgn") & bit) != 0 ||
         (by_default && (signal_set(status, "SigCgt") & bit) == 0);
}

bool can_end_short(const tracee::SystemCall& call) {
  switch (call.number) {
    case SYS_write:
    case SYS_sendto: return call.arguments[2] > PIPE_BUF;
    case SYS_recvfrom: return (call.arguments[3] & MSG_WAITALL) != 0;
    case SYS_recvmsg: return (call.arguments[2] & MSG_WAITALL) != 0;
    case SYS_writev:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_recvmmsg:
    case SYS_sendfile: return true;
    default: return false;
  }
}

std::vector<ShortTransfer::Piece> ShortTransfer::pieces_of(int tid,
                                                           const tracee::SystemCall& call) {
  const auto& arguments = call.arguments;
  // Each buffer of a vector gets a plain call, so that the program's memory is never written.
  const auto one_per_buffer = [&](long number, std::uint64_t vector, std::uint64_t count,
                                  std::uint64_t flags) {
    const std::string buffers =
        tracee::read_memory(tid, vector, std::min<std::uint64_t>(count, IOV_MAX) * sizeof(iovec));
    std::vector<Piece> pieces;
    for (std::size_t at = 0; const auto buffer = load<iovec>(buffers, at); at += sizeof(iovec)) {
      const auto address = reinterpret_cast<std::uint64_t>(buffer->iov_base);
      pieces.push_back({{number, {arguments[0], address, buffer->iov_len, flags}}, 1, 2});
    }
    return pieces;
  };
  switch (call.number) {
    case SYS_read:
    case SYS_write:
    case SYS_sendto:
    case SYS_recvfrom: return {{call, 1, 2}};
    case SYS_getrandom: return {{call, 0, 1}};
    case SYS_sendfile: return {{call, std::nullopt, 3}};
    case SYS_copy_file_range: return {{call, std::nullopt, 4}};
    case SYS_readv: return one_per_buffer(SYS_read, arguments[1], arguments[2], 0);
    case SYS_writev: return one_per_buffer(SYS_write, arguments[1], arguments[2], 0);
    case SYS_sendmsg:
    case SYS_recvmsg: {
      const auto message = load<msghdr>(tracee::read_memory(tid, arguments[1], sizeof(msghdr)), 0);
      // A read that has brought descriptors or credentials ends there by design.
      if (!message || (call.number == SYS_recvmsg && message->msg_controllen != 0)) return {};
      return one_per_buffer(call.number == SYS_sendmsg ? SYS_sendto : SYS_recvfrom,
                            reinterpret_cast<std::uint64_t>(message->msg_iov), message->msg_iovlen,
                            arguments[2]);
    }
    default: return {};
  }
}

void ShortTransfer::advance(std::uint64_t bytes) {
  done_ += bytes;
  for (; !pieces_.empty(); pieces_.pop_back()) {
    Piece& next = pieces_.back();
    std::uint64_t& size = next.call.arguments[next.size];
    if (size > bytes) {
      size = std::min(size - bytes, kLargestTransfer - done_);
      if (next.buffer) next.call.arguments[*next.buffer] += bytes;
      break;
    }
    bytes -= size;
  }
  if (done_ >= kLargestTransfer) pieces_.clear();
}

#if defined(__x86_64__)

void restart_failed_call(int tid) {
  // With this result the kernel restarts a call, or makes it EINTR again if a handler runs first.
  constexpr long kRestartUnlessHandled = -514;  // ERESTARTNOHAND
  const std::optional<user_regs_struct> registers = tracee::native_registers(tid);
  if (!registers || static_cast<long>(registers->rax) != -EINTR) return;
  const std::optional<tracee::SystemCall> call = tracee::system_call_in(*registers);
  // A `close` that fails has released its descriptor all the same.
  if (!call || call->number == SYS_close) return;
  ptrace(PTRACE_POKEUSER, tid, offsetof(user, regs.rax), kRestartUnlessHandled);
}

std::optional<ShortTransfer> ShortTransfer::of(int tid) {
  const std::optional<user_regs_struct> registers = tracee::native_registers(tid);
  if (!registers || static_cast<long>(registers->rax) <= 0) return std::nullopt;
  const std::optional<tracee::SystemCall> call = tracee::system_call_in(*registers);
  if (!call) return std::nullopt;
  ShortTransfer transfer;
  transfer.tid_ = tid;
  transfer.original_ = *registers;
  transfer.pieces_ = pieces_of(tid, *call);
  std::ranges::reverse(transfer.pieces_);
  transfer.advance(registers->rax);
  if (transfer.pieces_.empty() || !transfers_all(tid, *call)) return std::nullopt;
  return transfer;
}

void ShortTransfer::ask_for_next_piece() const {
  constexpr std::uint64_t kSyscallInstructionBytes = 2;
  const tracee::SystemCall& call = pieces_.back().call;
  user_regs_struct r = original_;
  r.rip -= kSyscallInstructionBytes;
  r.rax = call.number;
  std::tie(r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9) = std::tuple_cat(call.arguments);
  ptrace(PTRACE_SETREGS, tid_, nullptr, &r);
}

bool ShortTransfer::take_result() {
  const std::optional<user_regs_struct> registers = tracee::native_registers(tid_);
  if (!registers) return false;
  const auto result = static_cast<long>(registers->rax);
  const std::size_t pieces_before = pieces_.size();
  if (result > 0) advance(result);
  if (pieces_.empty()) return false;
  if (pieces_.size() < pieces_before) return true;
  // The piece came short. A timeout, an error or the end of the data would have ended the program's
  // own call too. Whether a signal would have is decided when it is delivered.
  constexpr long kFirstRestartCode = -512;  // ERESTARTSYS
  return (result > 0 || result == -EINTR || result <= kFirstRestartCode) &&
         has_pending_signal(tid_);
}

void ShortTransfer::finish() const {
  user_regs_struct registers = original_;
  registers.rax = done_;
  ptrace(PTRACE_SETREGS, tid_, nullptr, &registers);
}

#else

// AArch64 overwrites a call's first argument with its result, so a tracer cannot repeat the call.
void restart_failed_call(int /*tid*/) {}
std::optional<ShortTransfer> ShortTransfer::of(int /*tid*/) { return std::nullopt; }
void ShortTransfer::ask_for_next_piece() const {}
bool ShortTransfer::take_result() { return false; }
void ShortTransfer::finish() const {}

#endif

}  // namespace stackwire::native
