#include "profile/runtimes/cpython/frames.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "profile/base/url.h"

namespace stackwire::runtimes::cpython {
namespace {

constexpr std::size_t kMaxThreadStates = 20'000;
constexpr std::size_t kMaxKnownCodes = 50'000;

}  // namespace

/// The memory that one walk reads, in small pages. The thread waits meanwhile, so those that its
/// last walk needed are fetched with one system call.
class FrameReader::Pages {
 public:
  Pages(const native::ProcessMemory& memory, const std::vector<std::uint64_t>& likely)
      : memory_(memory) {
    std::vector<native::ProcessMemory::Part> parts;
    parts.reserve(likely.size());
    for (const std::uint64_t start : likely) parts.push_back({start, pages_[start].bytes});
    for (std::size_t i = memory_.read(parts) / kBytes; i < likely.size(); ++i)
      pages_.erase(likely[i]);
  }

  /// The value must be aligned. 0 if it is not mapped.
  template <class Value = std::uint64_t>
  Value at(std::uint64_t address) {
    const std::uint64_t start = address / kBytes * kBytes;
    const auto [page, is_new] = pages_.try_emplace(start);
    if (is_new && !memory_.fill(start, page->second.bytes)) return 0;
    if (!std::exchange(page->second.is_used, true)) used_.push_back(start);
    Value value = 0;
    if (address % sizeof value == 0)
      std::memcpy(&value, page->second.bytes.data() + (address - start), sizeof value);
    return value;
  }

  std::vector<std::uint64_t> take_used() {
    constexpr std::size_t kMostFetchedAtOnce = 256;
    used_.resize(std::min(used_.size(), kMostFetchedAtOnce));
    return std::move(used_);
  }

 private:
  static constexpr std::uint64_t kBytes = 1024;

  struct Page {
    std::array<char, kBytes> bytes{};
    bool is_used = false;
  };

  const native::ProcessMemory& memory_;
  std::unordered_map<std::uint64_t, Page> pages_;
  std::vector<std::uint64_t> used_;
};

FrameReader::KnownThread* FrameReader::find_thread(std::int32_t tid) {
  const PythonLayout& layout = objects_.layout();
  if (const auto known = threads_.find(tid);
      known != threads_.end() && objects_.tid_of(known->second.state) == tid)
    return &known->second;
  std::map<std::int32_t, KnownThread> found;
  std::size_t left = kMaxThreadStates;
  for (std::uint64_t interpreter = objects_.word(runtime_ + layout.runtime.interpreters_head);
       interpreter != 0 && left > 0;
       interpreter = objects_.word(interpreter + layout.interpreter.next)) {
    --left;
    for (std::uint64_t state = objects_.word(interpreter + layout.interpreter.threads_head);
         state != 0 && left > 0; state = objects_.word(state + layout.thread.next), --left) {
      // Until a new thread runs, its state has the id of its starter, whose own state is older and
      // so comes later in the list.
      found[objects_.tid_of(state)].state = state;
    }
  }
  for (auto& [id, thread] : found) {
    if (const auto old = threads_.find(id);
        old != threads_.end() && old->second.state == thread.state)
      thread = std::move(old->second);
  }
  threads_ = std::move(found);
  return threads_.contains(tid) ? &threads_[tid] : nullptr;
}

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

std::uint64_t FrameReader::walk(std::uint64_t thread_state, Pages& pages, PythonStack& stack) {
  const PythonLayout& layout = objects_.layout();
  const int minor = layout.minor;
  std::uint64_t cframe =
      layout.thread.cframe != 0 ? pages.at(thread_state + layout.thread.cframe) : 0;
  std::uint64_t frame =
      pages.at(layout.thread.cframe != 0 ? cframe + layout.cframe.current_frame
                                         : thread_state + layout.thread.current_frame);

  FrameRun run;
  const auto end_run = [&](std::uint64_t anchor) {
    run.anchor = anchor;
    stack.runs.push_back(std::exchange(run, {}));
  };
  std::uint64_t outermost = 0;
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
    outermost = frame;
    if (minor < 11) end_run(0);
    if (minor == 11 && pages.at<std::uint8_t>(frame + layout.frame.is_entry) != 0)
      end_run(std::exchange(cframe, pages.at(cframe + layout.cframe.previous)));
  }
  stack.is_whole = frame == 0;
  if (!run.frames.empty()) end_run(UINT64_MAX);
  std::erase_if(stack.runs, [](const FrameRun& each) { return each.frames.empty(); });
  return outermost;
}

std::optional<PythonStack> FrameReader::read(std::int32_t tid) {
  KnownThread* thread = find_thread(tid);
  if (thread == nullptr) return std::nullopt;
  const PythonLayout& layout = objects_.layout();
  Pages pages(objects_.memory(), thread->pages);
  PythonStack stack{.interpreter = pages.at(thread->state + layout.thread.interp)};
  const std::uint64_t outermost = walk(thread->state, pages, stack);
  thread->pages = pages.take_used();

  // From 3.14 `threading` gives its names to the kernel. Before that they are found in the `self`
  // of `Thread._bootstrap`, now and then, since a thread can be renamed.
  constexpr std::uint32_t kReadsForEachName = 64;
  if (stack.is_whole && !stack.runs.empty()) {
    const Function& root = stack.runs.back().frames.back().code->function;
    if (root.name.ends_with("_bootstrap") && root.url.ends_with("/threading.py") &&
        thread->reads++ % kReadsForEachName == 0) {
      // From 3.14 a variable's low bits say how it is counted.
      const std::uint64_t self =
          objects_.word(outermost + layout.frame.localsplus) & ~std::uint64_t{7};
      thread->name = objects_.text(objects_.attribute(self, "_name")).value_or("");
    }
  }
  stack.thread_name = thread->name;
  return stack;
}

}  // namespace stackwire::runtimes::cpython
