#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "profile/model/function.h"
#include "profile/runtimes/cpython/thread_states.h"

namespace stackwire::runtimes::cpython {

struct Code {
  Function function;
  std::string line_table;
  /// What tells it from a later code object at the same address.
  std::array<std::uint64_t, 4> identity{};
};

struct PythonFrame {
  std::shared_ptr<const Code> code;
  /// Of the present instruction, in bytes.
  std::int64_t offset = 0;
};

/// The frames that one call of `_PyEval_EvalFrameDefault` runs, innermost first.
struct FrameRun {
  std::vector<PythonFrame> frames;
  /// An address in that call's part of the machine stack. Versions before 3.11 give none.
  std::uint64_t anchor = 0;
};

struct PythonStack {
  /// Innermost first.
  std::vector<FrameRun> runs;
  /// False if the chain of frames was being changed, or is longer than `kMaxPythonFrames`.
  bool is_whole = true;
  std::uint64_t interpreter = 0;
  std::string thread_name;
  MainThread main_thread;
};

inline constexpr std::size_t kMaxPythonFrames = 8192;

/// Reads the frames of threads that stand still. It remembers code objects and thread states.
class FrameReader {
 public:
  /// `runtime` and `code_type` are the addresses of `_PyRuntime` and `PyCode_Type`.
  FrameReader(Objects objects, std::uint64_t runtime, std::uint64_t code_type)
      : objects_(objects), states_(std::move(objects), runtime), code_type_(code_type) {}

  [[nodiscard]] bool has_interpreter() const { return states_.has_interpreter(); }

  /// Nothing if Python does not know the thread.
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
  };

  StateFrames walk(const ThreadState& state, Pages& pages);
  /// Innermost first. A state without frames is given only if there is no other.
  std::vector<StateFrames> walk_states(const native::CaughtThread& thread, Pages& pages);
  /// How far up the sampled stack the state's innermost frame is run. Nothing if it is run on
  /// another stack.
  [[nodiscard]] std::optional<std::uint64_t> place_in_stack(
      const StateFrames& frames, const native::SampleRecord& sample) const;
  std::shared_ptr<const Code> code_at(std::uint64_t address, Pages& pages);
  void update_name(KnownThread& thread, const StateFrames& frames) const;

  Objects objects_;
  ThreadStates states_;
  std::uint64_t code_type_;
  std::unordered_map<std::int32_t, KnownThread> threads_;
  std::unordered_map<std::uint64_t, std::shared_ptr<const Code>> codes_;
};

}  // namespace stackwire::runtimes::cpython
