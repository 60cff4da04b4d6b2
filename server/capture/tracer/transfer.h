#pragma once

#include <vector>

#include "server/capture/tracer/traced_thread.h"

namespace stackwire::native::tracer {

/// Whether a call with this result may have been ended by a signal that is still to be delivered.
/// The thread must be returning from that call.
bool was_interrupted(const TracedThread& thread, long result);

/// A blocking call that moves a known number of units, which are bytes, messages or events, as the
/// list of calls that would move the rest of them.
class Transfer {
 public:
  struct Piece {
    tracee::SystemCall call;
    /// The indexes of the arguments that are the count of units and the address of the first one.
    std::size_t count = 0;
    std::optional<std::size_t> address;
    std::size_t unit_bytes = 1;
    /// The index of an argument that is the room for units, if that can exceed the count.
    std::optional<std::size_t> room;
  };

  /// The first `done` units of the pieces have been moved already.
  Transfer(std::vector<Piece> pieces, std::uint64_t done);

  [[nodiscard]] bool is_complete() const { return pieces_.empty(); }
  /// Has the thread move the rest. That ends early where the program's own call would have: at a
  /// signal, an error, a timeout or the end of the data. The count of all units moved becomes the
  /// result of the program's call, or goes to `count_address` if that is not 0. Without
  /// `raises_sigpipe`, a reader that has gone causes no SIGPIPE.
  void finish(TracedThread& thread, bool raises_sigpipe, std::uint64_t count_address = 0);

 private:
  void advance(std::uint64_t units);

  std::uint64_t done_ = 0;
  /// The pieces are in reverse order, so that the next one is the last.
  std::vector<Piece> pieces_;
};

}  // namespace stackwire::native::tracer
