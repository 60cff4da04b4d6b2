#include "profile/runtimes/cpython/frames.h"

#include <algorithm>
#include <utility>

#include "profile/base/url.h"

namespace stackwire::runtimes::cpython {
namespace {

constexpr std::size_t kMaxKnownCodes = 50'000;

}  // namespace

std::shared_ptr<const Code> FrameReader::code_at(std::uint64_t address, Pages& pages) {
  const PythonLayout& layout = objects_.layout();
  if (pages.at(address + layout.object.type) != code_type_) return nullptr;
  const std::array<std::uint64_t, 4> identity = {
      pages.at(address + layout.code.qualname), pages.at(address + layout.code.filename),
      pages.at(address + layout.code.linetable),
      pages.at<std::uint32_t>(address + layout.code.firstlineno)};
  if (const auto known = codes_.find(address);
      known != codes_.end() && known->second->identity == identity)
    return known->second;

  std::optional<std::string> name = objects_.text(identity[0]);
  std::optional<std::string> file = objects_.text(identity[1]);
  std::optional<std::string> table = objects_.bytes(identity[2]);
  if (!name || !file || !table || identity[3] > INT32_MAX) return nullptr;
  if (codes_.size() >= kMaxKnownCodes) codes_.clear();
  Function function{.name = std::move(*name),
                    .url = file->starts_with('/') ? file_url(*file) : std::move(*file),
                    .line = static_cast<std::int32_t>(identity[3]) - 1};
  return codes_[address] =
             std::make_shared<const Code>(Code{std::move(function), std::move(*table), identity});
}

FrameReader::StateFrames FrameReader::walk(const ThreadState& state, Pages& pages) {
  StateFrames found{state, {.interpreter = state.interpreter}};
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
    // From 3.14 the pointer's lowest bits say how it is counted.
    const std::uint64_t address = pages.at(frame + layout.frame.executable) / 8 * 8;
    std::shared_ptr<const Code> code = code_at(address, pages);
    if (!code) break;
    const std::int64_t offset =
        minor >= 11 ? static_cast<std::int64_t>(pages.at(frame + layout.frame.instr_ptr) - address -
                                                layout.code.code_adaptive)
                    : std::int64_t{pages.at<std::int32_t>(frame + layout.frame.instr_ptr)} *
                          (minor == 10 ? 2 : 1);
    // From 3.13 a made-up code object stands between a caller and a class's `__init__`.
    if (code->function.url != "__init__") run.frames.push_back({std::move(code), offset});
    found.outermost = frame;
    if (minor < 11) end_run(0);
    if (minor == 11 && pages.at<std::uint8_t>(frame + layout.frame.is_entry) != 0)
      end_run(std::exchange(cframe, pages.at(cframe + layout.cframe.previous)));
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
  // From 3.14 a variable's low bits say how it is counted.
  const std::uint64_t self =
      objects_.word(frames.outermost + objects_.layout().frame.localsplus) & ~std::uint64_t{7};
  thread.name = objects_.text(objects_.attribute(self, "_name")).value_or("");
}

std::optional<PythonStack> FrameReader::read(const native::CaughtThread& thread) {
  if (threads_.size() > kMaxThreadStates) threads_.clear();
  KnownThread& known = threads_[thread.own_tid];
  Pages pages(objects_.memory(), known.pages);
  std::optional<StateFrames> found;
  for (const ThreadState& state : states_.of(thread, pages)) {
    if (!found || found->stack.runs.empty()) found = walk(state, pages);
  }
  known.pages = pages.take_used();
  if (!found) return std::nullopt;
  update_name(known, *found);
  found->stack.thread_name = known.name;
  found->stack.main_thread = states_.main_thread();
  return std::move(found->stack);
}

}  // namespace stackwire::runtimes::cpython
