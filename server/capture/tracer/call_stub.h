#pragma once

#include <optional>

#include "server/capture/tracer/cpu.h"

namespace stackwire::native::tracer {

/// A few instructions from which a traced thread makes a call for the tracer. While the tracer
/// lives, only the first one runs. If the tracer is killed, the kernel lets the thread go, and the
/// others give the program its registers and a true count.
///
/// The instructions lie in the padding after the process's vDSO, which is executable and which
/// nothing uses.
class CallStub {
 public:
  /// Writes a stub for a stopped thread that is to go on with `registers` after the call. Returns
  /// nothing if the padding has no free room or cannot be written.
  static std::optional<CallStub> write(int tid, const user_regs_struct& registers,
                                       const std::optional<Count>& count);

  [[nodiscard]] std::uint64_t address() const;
  /// To be called when the thread has its own registers back.
  void release(int tid) const;

 private:
  explicit CallStub(std::uint64_t slot) : slot_(slot) {}

  std::uint64_t slot_;
};

}  // namespace stackwire::native::tracer
