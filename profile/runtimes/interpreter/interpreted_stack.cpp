#include "profile/runtimes/interpreter/interpreted_stack.h"

#include <algorithm>
#include <ranges>

#include "profile/base/text.h"

namespace stackwire::runtimes {
namespace {

/// PHP's JIT writes its code into a shared mapping of /dev/zero.
bool is_generated(const Function* function) {
  return function == nullptr || function->library == "zero" ||
         function->library.starts_with("zero ");
}

class InterpreterSplicer final : public native::Splicer {
 public:
  InterpreterSplicer(InterpretedStack stack, std::shared_ptr<const Interpreter> interpreter)
      : stack_(std::move(stack)), interpreter_(std::move(interpreter)) {}

  void splice(const native::UnwoundStack& machine, native::SplicedStack& spliced) override {
    if (stack_.runs.empty()) return keep_machine_frames(machine, spliced);
    // A JIT's code has no unwind tables, so the frames that were found beyond it may be false.
    std::vector<const Function*> functions;
    for (const native::WalkedFrame& frame : machine.frames) {
      const Function* function = machine.code.function_at(frame.address);
      if (is_generated(function)) break;
      functions.push_back(function);
    }
    const bool has_generated_code = functions.size() < machine.frames.size();
    if (!has_generated_code && !machine.truncated) drop_start_up(functions);
    const std::vector<std::size_t> places = evaluators_in(functions, !has_generated_code);
    const bool is_compiled = has_generated_code && places.empty();

    std::size_t next = 0;
    for (std::size_t run = 0; run < stack_.runs.size(); ++run) {
      const std::size_t end = run < places.size() ? places[run] : run == 0 ? functions.size() : 0;
      for (; next < end; ++next) {
        if (!is_own(*functions[next])) spliced.frames.push_back({machine.frames[next].address});
      }
      for (const JitCall& call : stack_.runs[run]) {
        // Compiled code stores its position only before a call, so the last one would be stale.
        const bool is_stale = is_compiled && &call == stack_.runs.front().data();
        spliced.frames.push_back(
            {.function = call.function.get(), .line = is_stale ? 0 : call.line});
      }
    }
    spliced.truncated = spliced.lacks_script_frames = !stack_.is_whole;
  }

 private:
  /// A thread that runs no script has no calls either, but it has no evaluator on its stack.
  void keep_machine_frames(const native::UnwoundStack& machine,
                           native::SplicedStack& spliced) const {
    spliced.lacks_script_frames = !stack_.is_whole;
    for (const native::WalkedFrame& frame : machine.frames) {
      spliced.frames.push_back({frame.address});
      const Function* function = machine.code.function_at(frame.address);
      spliced.lacks_script_frames |= function != nullptr && runs_script(function->name);
    }
  }

  [[nodiscard]] bool runs_script(std::string_view name) const {
    return name.starts_with(interpreter_->evaluator) ||
           (!interpreter_->callback_prefix.empty() &&
            name.starts_with(interpreter_->callback_prefix));
  }

  [[nodiscard]] bool is_own(const Function& function) const {
    return file_name(function.library) == interpreter_->file;
  }

  /// Leaves out the code that starts a program or a thread, up to where it enters the interpreter.
  void drop_start_up(std::vector<const Function*>& functions) const {
    // The outermost frame is `_start`, which a static interpreter has in its own file.
    if (!functions.empty()) functions.pop_back();
    while (!functions.empty() && !is_own(*functions.back())) functions.pop_back();
  }

  /// Returns the indexes of the evaluator's frames, innermost first.
  [[nodiscard]] std::vector<std::size_t> evaluators_in(
      const std::vector<const Function*>& functions, bool may_guess) const {
    // Without its name, it is the outermost function that is there once for each run. Any other
    // with that count parts the frames of other files in the same way.
    constexpr std::size_t kMostCandidates = 32;
    const auto places_of = [&](std::string_view name) {
      std::vector<std::size_t> places;
      for (std::size_t i = 0; i < functions.size(); ++i) {
        if (functions[i]->name == name && is_own(*functions[i])) places.push_back(i);
      }
      return places;
    };
    std::vector<std::size_t> places = places_of(interpreter_->evaluator);
    // The innermost evaluator may not have entered its frame yet, or may have left it.
    if (places.size() == stack_.runs.size() + 1) places.erase(places.begin());
    if (!places.empty() || !may_guess) return places;
    for (const Function* function :
         std::views::take(std::views::reverse(functions), kMostCandidates)) {
      places = places_of(function->name);
      if (places.size() == stack_.runs.size()) return places;
    }
    return {};
  }

  InterpretedStack stack_;
  std::shared_ptr<const Interpreter> interpreter_;
};

}  // namespace

std::shared_ptr<native::Splicer> splicer_of(InterpretedStack stack,
                                            std::shared_ptr<const Interpreter> interpreter) {
  if (stack.runs.back().empty()) stack.runs.pop_back();
  return std::make_shared<InterpreterSplicer>(std::move(stack), std::move(interpreter));
}

}  // namespace stackwire::runtimes
