#include "profile/runtimes/cpython/frames.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <iterator>
#include <map>
#include <utility>

#include "profile/base/url.h"

namespace stackwire::runtimes::cpython {
namespace {

constexpr std::size_t kMaxKnownCodes = 50'000;

/// Profiles hold only UTF-8, so a path in another encoding keeps its bytes as escapes.
std::string url_of_file(const std::string& path) {
  std::string url = file_url(path);
  if (boost::locale::conv::utf_to_utf<char>(url) == url) return url;
  std::string escaped;
  for (const unsigned char byte : url)
    escaped += byte < 128 ? fmt::format("{:c}", byte) : fmt::format("%{:02X}", byte);
  return escaped;
}

/// How many bytes into its code's bytecode a frame has got.
std::int64_t instruction_offset(const PythonLayout& layout, std::uint64_t frame, std::uint64_t code,
                                Pages& pages) {
  if (layout.minor < 11) {
    const std::int64_t index = pages.at<std::int32_t>(frame + layout.frame.instr_ptr);
    return layout.minor == 10 ? 2 * index : index;
  }
  std::uint64_t bytecode = code + layout.code.code_adaptive;
  if (layout.code.tlbc != 0) {
    // A `_PyCodeArray` has its size and then its entries. The first is the code's own bytecode.
    const std::uint64_t copy = pages.at<std::uint32_t>(frame + layout.frame.tlbc_index);
    if (copy != 0) bytecode = pages.at(pages.at(code + layout.code.tlbc) + 8 + 8 * copy);
  }
  return static_cast<std::int64_t>(pages.at(frame + layout.frame.instr_ptr) - bytecode);
}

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
                    .url = url_of_file(*file),
                    .line = static_cast<std::int32_t>(identity[3]) - 1};
  return codes_[address] =
             std::make_shared<const Code>(Code{std::move(function), std::move(*table), identity});
}

FrameReader::StateFrames FrameReader::walk(const ThreadState& state, Pages& pages) {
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
    // From 3.14 the pointer's lowest bits say how it is counted.
    const std::uint64_t address = pages.at(frame + layout.frame.executable) / 8 * 8;
    std::shared_ptr<const Code> code = code_at(address, pages);
    if (!code) break;
    const std::int64_t offset = instruction_offset(layout, frame, address, pages);
    // From 3.13 a made-up code object stands between a caller and a class's `__init__`.
    if (code->function.url != "__init__") run.frames.push_back({std::move(code), offset});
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
  // From 3.14 a variable's low bits say how it is counted.
  const std::uint64_t self =
      objects_.word(frames.outermost + objects_.layout().frame.localsplus) & ~std::uint64_t{7};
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
                                                               Pages& pages) {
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
  Pages pages(objects_.memory(), known.pages);
  std::vector<StateFrames> found = walk_states(thread, pages);
  known.pages = pages.take_used();
  if (found.empty()) return std::nullopt;
  update_name(known, found.back());

  PythonStack stack{.interpreter = found.front().state.interpreter,
                    .thread_name = known.name,
                    .main_thread = states_.main_thread()};
  for (StateFrames& frames : found) {
    std::ranges::move(frames.stack.runs, std::back_inserter(stack.runs));
    stack.is_whole &= frames.stack.is_whole;
  }
  // One interpreter can call another, which calls back into the first.
  if (found.size() > 1) std::ranges::stable_sort(stack.runs, {}, &FrameRun::anchor);
  return stack;
}

}  // namespace stackwire::runtimes::cpython
