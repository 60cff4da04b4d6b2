#pragma once

#include "profile/native/splice/script_reader.h"
#include "profile/runtimes/jit/script_frames.h"

/// Support for interpreters that keep their frames apart from the machine's stack, and name their
/// built-in functions themselves. Their readers give an `InterpretedStack`, and need no splicer of
/// their own.
namespace stackwire::runtimes {

/// A deeper stack keeps its inner frames, and counts as truncated.
inline constexpr std::size_t kMaxInterpretedFrames = 16'384;

struct InterpretedStack {
  /// The calls that each machine frame of the evaluator runs. The runs, and the calls in each, are
  /// innermost first.
  std::vector<JitCalls> runs{1};
  /// It is false if the outer frames could not be read.
  bool is_whole = true;

  void add(JitCall call) { runs.back().push_back(std::move(call)); }
  /// The next call belongs to an evaluator further out.
  void end_run() {
    if (!runs.back().empty()) runs.emplace_back();
  }
};

struct Interpreter {
  /// The name of its file, without the folder.
  std::string file;
  /// The function that each run has one machine frame of. A stripped file may not name it.
  std::string_view evaluator;
  /// How the names start of the exported functions through which C code runs a script, if any.
  std::string_view callback_prefix;
};

/// The splicer leaves out the interpreter's own machine frames, and puts those of other files
/// between the runs. If the stack has no calls, it keeps all machine frames, and reports a loss if
/// they show that a script was running.
std::shared_ptr<native::Splicer> splicer_of(InterpretedStack stack,
                                            std::shared_ptr<const Interpreter> interpreter);

}  // namespace stackwire::runtimes
