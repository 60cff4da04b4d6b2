#include "profile/runtimes/cpython/frames.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "profile/runtimes/cpython/variables.h"

namespace stackwire::runtimes::cpython {

FrameReader::StateFrames FrameReader::walk(const ThreadState& state, const Pages& pages) {
  StateFrames found{state};
  PythonStack& stack = found.stack;
  const PythonLayout& layout = objects_.layout();
  const int minor = layout.minor;
  std::uint64_t cframe =
      layout.thread.cframe != 0 ? pages.at(state.address + layout.thread.cframe) : 0;
  std::uint64_t frame =
      pages.at(layout.thread.cframe != 0 ? cframe + layout.cframe.current_frame
                                         : state.address + layout.thread.current_frame);

  FrameRun run;
  const auto end_run = [&](std::uint64_t anchor) {
    run.anchor = anchor;
    stack.runs.push_back(std::exchange(run, {}));
  };
  for (std::size_t left = kMaxPythonFrames; frame != 0 && left > 0;
       frame = pages.at(frame + layout.frame.previous), --left) {
    // From 3.12, each call of the evaluator puts a frame of its own on the machine stack.
    constexpr std::uint8_t kOwnedByMachineStack = 3;
    if (minor >= 12 && pages.at<std::uint8_t>(frame + layout.frame.owner) >= kOwnedByMachineStack) {
      end_run(frame);
      continue;
    }
    std::optional<PythonFrame> read = codes_.frame_at(frame, pages);
    if (!read) break;
    if (read->code->is_coroutine) found.outermost_coroutine = frame;
    // From 3.13 a made-up code object stands between a caller and a class's `__init__`.
    if (read->code->function.url != "__init__") run.frames.push_back(std::move(*read));
    if (found.innermost == 0) found.innermost = frame;
    found.outermost = frame;
    if (minor < 11) end_run(0);
    if (minor != 11) continue;
    // The evaluator links its `_PyCFrame` a few instructions before it marks its entry frame.
    const std::uint64_t outer = pages.at(cframe + layout.cframe.previous);
    if (pages.at<std::uint8_t>(frame + layout.frame.is_entry) != 0 ||
        pages.at(frame + layout.frame.previous) == pages.at(outer + layout.cframe.current_frame))
      end_run(std::exchange(cframe, outer));
  }
  stack.is_whole = frame == 0;
  if (!run.frames.empty()) end_run(UINT64_MAX);
  std::erase_if(stack.runs, [](const FrameRun& each) { return each.frames.empty(); });
  return found;
}

void FrameReader::update_name(KnownThread& thread, const StateFrames& frames) const {
  if (thread.named_state != frames.state) thread = {std::move(thread.pages), frames.state};
  if (!frames.stack.is_whole || frames.stack.runs.empty()) return;
  // From 3.14 `threading` gives its names to the kernel. Before that they are found in the `self`
  // of `Thread._bootstrap`, now and then, since a thread can be renamed.
  constexpr std::uint32_t kSamplesForEachName = 64;
  const Function& root = frames.stack.runs.back().frames.back().code->function;
  if (!root.name.ends_with("_bootstrap") || !root.url.ends_with("/threading.py") ||
      thread.samples++ % kSamplesForEachName != 0)
    return;
  const std::uint64_t self = slot_of(objects_, frames.outermost, 0);
  thread.name = objects_.text(objects_.attribute(self, "_name")).value_or("");
}

std::optional<std::uint64_t> FrameReader::place_in_stack(const StateFrames& frames,
                                                         const native::SampleRecord& sample) const {
  if (objects_.layout().minor < 11) {
    // The evaluator's caller holds the frame object, in a register that the evaluator saves.
    const std::size_t at = sample.stack.find(std::string_view(
        reinterpret_cast<const char*>(&frames.innermost), sizeof frames.innermost));
    return at != std::string_view::npos ? std::optional(at) : std::nullopt;
  }
  if (sample.user_arch == native::Arch::unknown) return std::nullopt;
  const std::uint64_t place =
      frames.stack.runs.front().anchor -
      native::Registers::from_perf(sample.user_arch, sample.register_mask, sample.registers)
          .get(native::traits_of(sample.user_arch).stack_pointer)
          .value_or(0);
  return place < sample.stack.size() ? std::optional(place) : std::nullopt;
}

std::vector<FrameReader::StateFrames> FrameReader::walk_states(const native::CaughtThread& thread,
                                                               const Pages& pages) {
  std::vector<ThreadState> states = states_.of(thread, pages);
  const std::size_t own_count = states.size();
  for (const ThreadState& state : states_.borrowable(pages)) {
    if (std::ranges::count(states, state) == 0) states.push_back(state);
  }
  std::multimap<std::uint64_t, StateFrames> by_place;
  std::vector<StateFrames> found;
  for (std::size_t i = 0; i < states.size(); ++i) {
    StateFrames frames = walk(states[i], pages);
    if (frames.stack.runs.empty()) {
      if (i < own_count && found.empty()) found.push_back(std::move(frames));
      continue;
    }
    // A state that another thread may have borrowed counts only if this stack is seen to run it.
    const bool is_surely_own = i < own_count && (objects_.layout().minor >= 13 ||
                                                 states_.is_in_main_interpreter(states[i], pages));
    const std::optional<std::uint64_t> place =
        is_surely_own && states.size() == 1 ? 0 : place_in_stack(frames, thread.sample);
    if (place || is_surely_own) by_place.emplace(place.value_or(UINT64_MAX), std::move(frames));
  }
  if (!by_place.empty()) found.clear();
  for (auto& [place, frames] : by_place) found.push_back(std::move(frames));
  return found;
}

std::optional<PythonStack> FrameReader::read(const native::CaughtThread& thread) {
  if (threads_.size() > kMaxThreadStates) threads_.clear();
  KnownThread& known = threads_[thread.own_tid];
  Pages pages(objects_.memory(), kPageBytes, known.pages);
  std::vector<StateFrames> found = walk_states(thread, pages);
  known.pages = pages.take_used();
  if (found.empty()) return std::nullopt;
  update_name(known, found.back());

  PythonStack stack{.interpreter = found.front().state.interpreter,
                    .thread_name = known.name,
                    .main_thread = states_.main_thread(),
                    .innermost_frame = found.front().innermost};
  if (const std::uint64_t coroutine = found.back().outermost_coroutine; coroutine != 0)
    stack.task_name = tasks_.name_of_running(found.back().state.address, coroutine);
  for (StateFrames& frames : found) {
    std::ranges::move(frames.stack.runs, std::back_inserter(stack.runs));
    stack.is_whole &= frames.stack.is_whole;
  }
  // One interpreter can call another, which calls back into the first.
  if (found.size() > 1) std::ranges::stable_sort(stack.runs, {}, &FrameRun::anchor);
  return stack;
}

}  // namespace stackwire::runtimes::cpython
