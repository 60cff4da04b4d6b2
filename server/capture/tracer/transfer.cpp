#include "server/capture/tracer/transfer.h"

#include <algorithm>

namespace stackwire::native::tracer {
namespace {

/// The most that the kernel transfers in one call (MAX_RW_COUNT).
std::uint64_t largest_transfer() {
  return INT32_MAX / getpagesize() * std::uint64_t(getpagesize());
}

}  // namespace

bool was_interrupted(const TracedThread& thread, long result) {
  // A tracer also sees the kernel's own codes, from ERESTARTSYS to ERESTART_RESTARTBLOCK.
  if (result == -EINTR || (result <= -512 && result >= -516)) return true;
  return result > 0 && thread.has_pending_signal();
}

Transfer::Transfer(std::vector<Piece> pieces, std::uint64_t done) : pieces_(std::move(pieces)) {
  std::ranges::reverse(pieces_);
  advance(done);
}

void Transfer::advance(std::uint64_t units) {
  done_ += units;
  if (done_ >= largest_transfer()) pieces_.clear();
  for (; !pieces_.empty(); pieces_.pop_back()) {
    Piece& next = pieces_.back();
    auto& arguments = next.call.arguments;
    if (arguments[next.count] > units) {
      arguments[next.count] = std::min(arguments[next.count] - units, largest_transfer() - done_);
      if (next.address) arguments[*next.address] += units * next.unit_bytes;
      if (next.room) arguments[*next.room] -= units;
      break;
    }
    units -= arguments[next.count];
  }
}

void Transfer::finish(TracedThread& thread, bool raises_sigpipe, std::uint64_t count_address) {
  while (!is_complete()) {
    const std::optional<long> result =
        thread.call(pieces_.back().call, Count{static_cast<long>(done_), count_address});
    if (!result) break;
    const std::size_t pieces_before = pieces_.size();
    if (*result > 0) advance(*result);
    if (*result == -EPIPE && !raises_sigpipe) thread.discard_sigpipe();
    // Whether a signal ends the transfer is decided by the next call, when it is delivered.
    if (pieces_.size() == pieces_before && !was_interrupted(thread, *result)) break;
  }
}

}  // namespace stackwire::native::tracer
