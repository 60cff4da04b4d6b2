#pragma once

#include <vector>

#include "server/sources/native/feed/tracee.h"

/// A thread that is on a CPU may be inside a system call, and nothing tells so before it is
/// stopped. The kernel ends the call as it would for a signal, and restarts most calls by itself.
/// These functions make up for the others, on x86-64.
namespace stackwire::native {

/// For a stopped thread: if its call has failed with EINTR, as `epoll_wait` and the others that
/// signal(7) lists do, it is restarted. The whole timeout starts again, which is right only because
/// a thread that has begun to wait is never stopped.
void restart_failed_call(int tid);

/// Whether a stop in the middle of this call can make it return a short count.
bool can_end_short(const tracee::SystemCall& call);

/// What is left of a blocking transfer, such as a large `write` to a pipe, that a stop has ended
/// halfway. The thread is made to call again for the rest, and then sees one call with one count.
class ShortTransfer {
 public:
  /// Nothing unless the stopped thread is returning from such a transfer.
  static std::optional<ShortTransfer> of(int tid);

  /// Sets the thread's registers so that it asks for the next piece when it goes on.
  void ask_for_next_piece() const;
  /// To be called when the thread returns from that call. False if the transfer is over.
  bool take_result();
  /// Gives the thread its own registers back, with the count so far as the call's result.
  void finish() const;

 private:
  struct Piece {
    tracee::SystemCall call;
    /// Which arguments are the buffer's address, if there is one, and its size.
    std::optional<std::size_t> buffer;
    std::size_t size = 0;
  };

  static std::vector<Piece> pieces_of(int tid, const tracee::SystemCall& call);
  /// Takes bytes that have been transferred off the pieces.
  void advance(std::uint64_t bytes);

  int tid_ = 0;
  user_regs_struct original_{};
  std::uint64_t done_ = 0;
  /// The next one is the last.
  std::vector<Piece> pieces_;
};

/// Whether the thread's process would not have noticed the signal, had it not been traced.
bool is_ignored_signal(int tid, int signal);

}  // namespace stackwire::native
