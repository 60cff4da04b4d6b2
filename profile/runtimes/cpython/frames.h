#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "profile/runtimes/cpython/codes.h"
#include "profile/runtimes/cpython/task_list.h"
#include "profile/runtimes/cpython/thread_states.h"

namespace stackwire::runtimes::cpython {

/// The frames that one call of `_PyEval_EvalFrameDefault` runs, innermost first.
struct FrameRun {
  std::vector<PythonFrame> frames;
  /// An address in that call's part of the machine stack. Versions before 3.11 give none.
  std::uint64_t anchor = 0;
};

struct PythonStack {
  /// The runs are innermost first.
  std::vector<FrameRun> runs;
  /// False if the chain of frames was being changed, or is longer than `kMaxPythonFrames`.
  bool is_whole = true;
  std::uint64_t interpreter = 0;
  std::string thread_name;
  MainThread main_thread;
  /// The address of the innermost frame, or 0 if there is none.
  std::uint64_t innermost_frame = 0;
  /// The name of the running asyncio task, or empty.
  std::string task_name;
};

inline constexpr std::size_t kMaxPythonFrames = 16'384;

/// Reads the frames of threads that are stopped or blocked. It remembers code objects and thread
/// states.
class FrameReader {
 public:
  FrameReader(const Objects& objects, const PythonExports& exports)
      : objects_(objects),
        states_(objects, exports.runtime),
        codes_(objects, exports.code_type),
        tasks_(objects, exports) {}

  [[nodiscard]] bool has_interpreter() const { return states_.has_interpreter(); }

  /// Returns nothing if Python does not know the thread.
  std::optional<PythonStack> read(const native::CaughtThread& thread);

 private:
  struct KnownThread {
    /// The pages that its last sample needed.
    std::vector<std::uint64_t> pages;
    /// The state for which the name was read, and how many samples that has had.
    ThreadState named_state;
    std::uint32_t samples = 0;
    std::string name;
  };
  /// The frames of one thread state.
  struct StateFrames {
    ThreadState state;
    PythonStack stack;
    /// The addresses of the innermost and the outermost frame.
    std::uint64_t innermost = 0;
    std::uint64_t outermost = 0;
    std::uint64_t outermost_coroutine = 0;
  };

  StateFrames walk(const ThreadState& state, const Pages& pages);
  /// Returns the thread's states, innermost first. A state without frames is returned only if there
  /// is no other.
  std::vector<StateFrames> walk_states(const native::CaughtThread& thread, const Pages& pages);
  /// Returns the offset in the sampled stack of the evaluator that runs the state's innermost
  /// frame, or nothing if that is on another stack.
  [[nodiscard]] std::optional<std::uint64_t> place_in_stack(
      const StateFrames& frames, const native::SampleRecord& sample) const;
  void update_name(KnownThread& thread, const StateFrames& frames) const;

  Objects objects_;
  ThreadStates states_;
  Codes codes_;
  TaskList tasks_;
  std::unordered_map<std::int32_t, KnownThread> threads_;
};

}  // namespace stackwire::runtimes::cpython
