#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "profile/model/function.h"
#include "profile/model/waits.h"
#include "profile/native/unwind/unwinder.h"

namespace stackwire::loss {
/// Samples whose script frames could not be read, or changed while they were read.
inline constexpr std::string_view kScriptFramesUnread = "script_frames_unread";
}  // namespace stackwire::loss

namespace stackwire::native {

/// What a splicer may ask about the machine code of the sampled process. As a `CodeMap`, it lets a
/// splicer go on where the unwinder could not.
class MachineCode : public CodeMap {
 public:
  /// Returns the function at an address, without those inlined into it. Returns null if no file is
  /// mapped there, as for JIT code.
  virtual const Function* function_at(ProcessAddress address) = 0;
  /// Whether a file's unwind tables cover the address.
  virtual bool has_unwind_table(ProcessAddress /*address*/) { return true; }

 protected:
  ~MachineCode() = default;
};

/// A sample's stack as the unwinder has left it.
struct UnwoundStack {
  /// The frames are innermost first. Those that were taken from an earlier stack lie beyond `copy`.
  std::span<const WalkedFrame> frames;
  /// The stack's memory at the moment of the sample, from the first frame's stack pointer up.
  std::string_view copy;
  /// Whether the outermost frames are missing.
  bool truncated = false;
  MachineCode& code;
};

/// A machine frame, which the resolver then names, or a script frame.
struct SplicedFrame {
  /// A machine frame's address, as in `WalkedFrame`.
  ProcessAddress address{};
  /// It is null for a machine frame. The function must live as long as the splicer.
  const Function* function = nullptr;
  /// The line, the inlined flag and the column mean the same as in `Location`.
  std::uint32_t line = 0;
  bool inlined = false;
  std::uint32_t column = 0;
};

struct SplicedStack {
  /// Innermost first.
  std::vector<SplicedFrame> frames;
  /// Whether the outermost frames are missing. It starts as `UnwoundStack::truncated`.
  bool truncated = false;
  /// Whether script frames are missing, which counts as `loss::kScriptFramesUnread`.
  bool lacks_script_frames = false;
  /// The runtime's name for the thread, or empty.
  std::string thread_name;
  /// The name of the task that the thread ran, or empty.
  std::string task_name;
};

/// What a runtime knows about the futex on which one of its threads is blocked.
struct RuntimeWait {
  WaitCause cause = WaitCause::lock;
  std::string object;
  /// The id by which the process itself knows the lock's holder or the joined thread, or 0.
  std::int32_t ender_tid = 0;
};

/// Puts script frames in the place of the machine frames that ran them. A `ScriptReader` makes it
/// when a sample is taken, and it travels with that sample to the resolver, on another thread.
class Splicer {
 public:
  virtual ~Splicer() = default;

  /// Returns how to unwind code that has no file, or null to use the frame pointer. The result must
  /// live as long as the splicer.
  virtual const UnwindInfo* unwind_info(ProcessAddress /*address*/) { return nullptr; }
  /// Returns the bytes to unwind in place of the sample's copy of the stack. They start at the same
  /// address, and are longer if the reader has fetched the rest of a deep stack.
  virtual std::string_view stack_to_unwind(std::string_view copy) { return copy; }
  /// Returns nothing unless the futex at this address belongs to the runtime.
  virtual std::optional<RuntimeWait> wait_at(ProcessAddress /*futex*/) { return std::nullopt; }
  /// What the thread waits for, if its runtime has put it to sleep in a `ppoll` of its own.
  virtual std::optional<RuntimeWait> wait_in_poll() { return std::nullopt; }

  /// Fills `spliced.frames`, which is empty. One splicer may serve several samples of one wait.
  virtual void splice(const UnwoundStack& stack, SplicedStack& spliced) = 0;
};

}  // namespace stackwire::native
