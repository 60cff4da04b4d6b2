/// The offsets are those of vm_core.h.
#include "profile/runtimes/ruby/ruby.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "profile/base/error.h"
#include "profile/base/text.h"
#include "profile/runtimes/interpreter/interpreted_stack.h"
#include "profile/runtimes/ruby/calls.h"
#include "profile/runtimes/ruby/threads.h"

namespace stackwire::runtimes::ruby {
namespace {

// A fiber's `rb_execution_context_t` begins with the address of its stack, which has the frames at
// its upper end.
constexpr std::uint64_t kContextStackWords = 8;
constexpr std::uint64_t kContextFrame = 16;
constexpr std::uint64_t kContextTag = 24;
constexpr std::uint64_t kFrameSelf = 24;
// Values in the flags of a frame's environment.
constexpr std::uint64_t kFrameTypeMask = 0x7fff0001;
constexpr std::uint64_t kCMethodFrame = 0x55550001;
constexpr std::uint64_t kDummyFrame = 0x79990001;
constexpr std::uint64_t kEndsRun = 0x20;
constexpr std::uint64_t kHasNoBytecode = 0x80;

constexpr std::size_t kMaxKnownRubyThreads = 10'000;

std::uint64_t end_of_frames(const Pages& pages, std::uint64_t context) {
  return pages.at(context) + 8 * pages.at(context + kContextStackWords);
}

/// Whether this is the context that runs on the sampled stack. Its innermost jump tag lies there.
bool is_context_of(const Pages& pages, const Threads& threads, std::uint64_t context,
                   native::AddressRange stack) {
  const std::uint64_t tag = pages.at(context + kContextTag);
  const std::uint64_t frame = pages.at(context + kContextFrame);
  return tag >= stack.start && tag < stack.end && frame >= pages.at(context) &&
         frame < end_of_frames(pages, context) && threads.is_current(pages, context);
}

/// The thread-local variable that holds the context is not exported, and a sample does not have the
/// thread pointer. But nearly every function of the interpreter keeps the context on the stack.
std::uint64_t search_context(const Pages& pages, const Threads& threads, std::string_view copy,
                             native::AddressRange stack) {
  constexpr std::size_t kMostCandidates = 24;
  std::map<std::uint64_t, int> counts;
  for (std::size_t at = 0; const auto word = native::load<std::uint64_t>(copy, at); at += 8) {
    if (*word % 8 == 0 && *word > 0xffff && *word >> 48 == 0 &&
        (*word < stack.start || *word >= stack.end))
      ++counts[*word];
  }
  std::vector<std::pair<std::uint64_t, int>> candidates(counts.begin(), counts.end());
  std::ranges::stable_sort(candidates, std::greater(),
                           [](const auto& each) { return each.second; });
  for (const auto& [word, count] : std::views::take(candidates, kMostCandidates)) {
    if (is_context_of(pages, threads, word, stack)) return word;
  }
  return 0;
}

/// Adds the thread's name and its wait to the splicer of its frames.
class RubySplicer final : public native::Splicer {
 public:
  struct Thread {
    std::uint64_t address = 0;
    std::string name;
    /// The innermost method, and its receiver.
    std::shared_ptr<const Function> method;
    std::uint64_t receiver = 0;
  };

  RubySplicer(std::shared_ptr<native::Splicer> frames,
              std::shared_ptr<const native::ProcessMemory> memory, const Threads& threads,
              Thread thread)
      : frames_(std::move(frames)),
        memory_(std::move(memory)),
        threads_(threads),
        thread_(std::move(thread)) {}

  std::optional<native::RuntimeWait> wait_at(native::ProcessAddress futex) override {
    return threads_.wait_of(Pages(*memory_, kPageBytes),
                            {thread_.address, thread_.method->name, thread_.receiver, raw(futex)});
  }
  /// Up to Ruby 3.2, one sleeping thread waits in `ppoll`, so that a signal can wake it.
  std::optional<native::RuntimeWait> wait_in_poll() override { return wait_at({}); }

  void splice(const native::UnwoundStack& stack, native::SplicedStack& spliced) override {
    frames_->splice(stack, spliced);
    spliced.thread_name = thread_.name;
  }

 private:
  std::shared_ptr<native::Splicer> frames_;
  std::shared_ptr<const native::ProcessMemory> memory_;
  Threads threads_;
  Thread thread_;
};

class RubyReader final : public native::ScriptReader {
 public:
  RubyReader(const native::LoadedBinary& binary,
             std::shared_ptr<const native::ProcessMemory> memory, int version)
      : memory_(std::move(memory)),
        interpreter_(std::make_shared<const Interpreter>(
            Interpreter{std::string(file_name(binary.path)), "rb_vm_exec", "rb_yield"})),
        frame_bytes_(version < 33 ? 64 : 56),
        objects_(version, binary),
        calls_(objects_, version, binary),
        threads_(version, binary.arch) {}

  bool has_started() override { return objects_.find_symbols(Pages(*memory_, kPageBytes)); }
  [[nodiscard]] bool needs_still_thread() const override { return true; }

  std::shared_ptr<native::Splicer> capture(const native::CaughtThread& thread) override {
    if (thread.motion == native::ThreadMotion::running) return nullptr;
    const native::SampleRecord& sample = thread.sample;
    const std::uint64_t stack_pointer =
        native::Registers::from_perf(sample.user_arch, sample.register_mask, sample.registers)
            .get(native::traits_of(sample.user_arch).stack_pointer)
            .value_or(0);
    const native::AddressRange stack{stack_pointer, stack_pointer + sample.stack.size()};
    if (known_threads_.size() >= kMaxKnownRubyThreads) known_threads_.clear();
    KnownThread& known = known_threads_[thread.own_tid];
    Pages pages(*memory_, kPageBytes, known.pages);
    if (!is_context_of(pages, threads_, known.context, stack))
      known.context = search_context(pages, threads_, sample.stack, stack);
    if (known.context == 0) return splicer_of({}, interpreter_);
    InterpretedStack frames = read_frames(pages, known.context);
    if (frames.runs.front().empty()) return splicer_of(std::move(frames), interpreter_);
    const std::uint64_t address = pages.at(known.context + kContextThread);
    threads_.find_fields(pages, address);
    RubySplicer::Thread found{
        .address = address,
        .name = valid_utf8(objects_.string_at(pages, threads_.name_of(pages, address))),
        .method = frames.runs.front().front().function,
        .receiver = pages.at(pages.at(known.context + kContextFrame) + kFrameSelf)};
    known.pages = pages.take_used();
    return std::make_shared<RubySplicer>(splicer_of(std::move(frames), interpreter_), memory_,
                                         threads_, std::move(found));
  }

 private:
  struct KnownThread {
    std::uint64_t context = 0;
    /// The pages that its last sample needed.
    std::vector<std::uint64_t> pages;
  };

  InterpretedStack read_frames(const Pages& pages, std::uint64_t context) {
    InterpretedStack stack;
    const std::uint64_t end = end_of_frames(pages, context);
    std::uint64_t place = pages.at(context + kContextFrame);
    for (std::size_t depth = 0; place < end && depth < kMaxInterpretedFrames;
         ++depth, place += frame_bytes_) {
      const ControlFrame frame{pages.at(place), pages.at(place + 16), pages.at(place + kFrameSelf),
                               pages.at(place + 32)};
      const std::uint64_t flags = pages.at(frame.environment);
      const bool is_c_method = (flags & kFrameTypeMask) == kCMethodFrame;
      if (!is_c_method &&
          ((flags & kHasNoBytecode) != 0 || (flags & kFrameTypeMask) == kDummyFrame))
        continue;
      JitCall call =
          is_c_method ? calls_.of_c_method(pages, frame) : calls_.of_script(pages, frame);
      // The innermost frame may be half written.
      if (!call.function && depth == 0) continue;
      if (!call.function) break;
      stack.add(std::move(call));
      if (!is_c_method && (flags & kEndsRun) != 0) stack.end_run();
    }
    stack.is_whole = place >= end;
    return stack;
  }

  std::shared_ptr<const native::ProcessMemory> memory_;
  std::shared_ptr<const Interpreter> interpreter_;
  std::uint64_t frame_bytes_;
  Objects objects_;
  Calls calls_;
  Threads threads_;
  std::unordered_map<std::int32_t, KnownThread> known_threads_;
};

std::unique_ptr<native::ScriptReader> open_ruby(
    const native::LoadedBinary& binary,
    const std::shared_ptr<const native::ProcessMemory>& memory) {
  const std::string text = memory->bytes(binary.address_of("ruby_version"), 4).value_or("");
  for (const int version : {31, 32, 33, 34, 40}) {
    if (text == fmt::format("{}.{}.", version / 10, version % 10))
      return std::make_unique<RubyReader>(binary, memory, version);
  }
  throw Error("Only the frames of CRuby 3.1 to 4.0 can be read.");
}

}  // namespace
}  // namespace stackwire::runtimes::ruby

namespace stackwire::runtimes {

native::ScriptRuntime ruby_runtime() {
  return {.exported_name = "ruby_version", .open = ruby::open_ruby};
}

}  // namespace stackwire::runtimes
