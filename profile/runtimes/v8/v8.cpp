#include "profile/runtimes/v8/v8.h"

#include <algorithm>

#include "profile/base/mutex.h"
#include "profile/base/scanning.h"
#include "profile/base/text.h"
#include "profile/runtimes/v8/frames.h"

namespace stackwire::runtimes {
namespace {

/// The C++ through which V8 enters and leaves scripts, which says nothing about the program.
bool is_v8_glue(std::string_view name) {
  constexpr std::array<std::string_view, 7> kGlue = {"(anonymous namespace)::Invoke",
                                                     "(anonymous namespace)::HandleApiCallHelper",
                                                     "Builtin_HandleApiCall",
                                                     "Builtin_Impl_HandleApiCall",
                                                     "Execution::Call",
                                                     "Execution::New",
                                                     "FunctionCallbackArguments::Call"};
  return std::ranges::any_of(kGlue, [&](std::string_view glue) { return name.starts_with(glue); });
}

/// Where a collection, or a part of one, starts on a script's thread or on a helper.
bool starts_v8_collection(std::string_view name) {
  constexpr std::array<std::string_view, 12> kStarts = {"Heap::CollectGarbage",
                                                        "Heap::PerformGarbageCollection",
                                                        "Heap::StartIncrementalMarking",
                                                        "IncrementalMarking::Advance",
                                                        "IncrementalMarking::Step",
                                                        "ConcurrentMarking::",
                                                        "ScavengerCollector::JobTask::Run",
                                                        "ScavengerJobTask::Run",
                                                        "PageEvacuationJob::Run",
                                                        "PointersUpdatingJob::Run",
                                                        "Sweeper::MajorSweeperJob::Run",
                                                        "Sweeper::SweeperJob::Run"};
  return std::ranges::any_of(kStarts,
                             [&](std::string_view start) { return name.starts_with(start); });
}

/// What the reader and its splicers share, on two threads.
struct V8Process {
  V8Process(const native::LoadedBinary& binary,
            const std::shared_ptr<const native::ProcessMemory>& memory)
      : arch(binary.arch),
        library(file_name(binary.path)),
        frames(read_v8_layout(binary, *memory), binary, memory) {}

  native::Arch arch;
  std::string library;
  Mutex mutex;
  V8Frames frames STACKWIRE_GUARDED_BY(mutex);
};

class V8Splicer final : public native::Splicer {
 public:
  /// The stack has not been unwound yet, which takes too long for a heap that moves. So all that
  /// looks like a frame is read now, and the unwinder says later which of them were real.
  V8Splicer(std::shared_ptr<V8Process> process, const native::SampleRecord& sample)
      : process_(std::move(process)) {
    const auto registers =
        native::Registers::from_perf(sample.user_arch, sample.register_mask, sample.registers);
    const native::ArchTraits& arch = native::traits_of(sample.user_arch);
    const native::StackCopy stack(registers.get(arch.stack_pointer).value_or(0), sample.stack, 8);
    const MutexLock lock(process_->mutex);
    process_->frames.trim();
    innermost_ = process_->frames.innermost_calls(stack, registers);
    const char* bytes = sample.stack.data();
    const std::size_t size = sample.stack.size();
    // The chain of frame pointers steps over the functions' variables, where the records of calls
    // that have returned would each cost a search. Where it breaks, in C without them, every word
    // is tried.
    const std::uint64_t first = registers.get(arch.frame_pointer).value_or(0) - stack.start();
    bool on_chain = first < size && first % 8 == 0;
    for (std::size_t at = on_chain ? first : 0; at + 16 <= size;) {
      // A frame record is the caller's frame pointer, and then the address at which it goes on.
      std::uint64_t frame = 0;
      std::memcpy(&frame, bytes + at, sizeof frame);
      const std::uint64_t frame_at = frame - stack.start();
      const bool is_record = frame_at >= at + 16 && frame_at <= size && frame % 8 == 0;
      if (is_record && frame_at >= at + 32) {
        const std::uint64_t address =
            process_->frames.call_before(*stack.word_at(stack.start() + at + 8), stack);
        if (SharedCalls calls = process_->frames.calls_of(stack, frame, address))
          read_.push_back({{frame, address}, std::move(calls)});
      }
      on_chain &= is_record;
      at = on_chain ? frame_at : at + 8;
    }
    std::ranges::sort(read_, {}, &ReadFrame::place);
  }

  void splice(const native::UnwoundStack& stack, native::SplicedStack& spliced) override {
    if (stack.frames.empty()) return;
    const native::StackCopy copy(stack.frames.front().stack_pointer, stack.copy, 8);
    std::size_t collecting = 0;
    for (const native::WalkedFrame& frame : stack.frames) {
      const Function* machine = stack.code.function_at(frame.address);
      const bool is_v8 = machine != nullptr && machine->library == process_->library;
      // The built-in code of V8, which its own compiler has made, has no unwind tables.
      if (machine != nullptr && (!is_v8 || stack.code.has_unwind_table(frame.address))) {
        std::string_view name = machine->name;
        const bool is_internal = is_v8 && take_prefix(name, "v8::internal::");
        if (is_internal && is_v8_glue(name)) continue;
        spliced.frames.push_back({frame.address});
        if (is_internal && starts_v8_collection(name)) collecting = spliced.frames.size();
      } else if (machine != nullptr && machine->name.starts_with("Builtins_JSToWasm")) {
        continue;  // Its frame has the closure of the wasm function that it calls.
      } else if (&frame == stack.frames.data()) {
        for (const SharedCalls& calls : innermost_) {
          if (calls) append_calls(*calls, spliced);
        }
      } else if (frame.frame_pointer - copy.start() > stack.copy.size()) {
        // An earlier stack cannot say which function the interpreter runs in this frame.
        spliced.truncated = true;
        break;
      } else if (const JitCalls* calls = calls_of(copy, frame)) {
        append_calls(*calls, spliced);
      }
    }
    if (collecting > 0) mark_collection(collecting, spliced);
    if (spliced.frames.empty()) spliced.frames.push_back({stack.frames.front().address});
  }

 private:
  struct ReadFrame {
    /// The frame pointer, and the address in the frame's code.
    std::pair<std::uint64_t, std::uint64_t> place;
    SharedCalls calls;
  };

  const JitCalls* calls_of(const native::StackCopy& copy, const native::WalkedFrame& frame) {
    const std::pair place(frame.frame_pointer, raw(frame.address));
    const auto found = std::ranges::lower_bound(read_, place, {}, &ReadFrame::place);
    if (found != read_.end() && found->place == place) return found->calls.get();
    // C code without frame pointers leaves no record of the frame that called it.
    const MutexLock lock(process_->mutex);
    SharedCalls calls = process_->frames.calls_of(copy, place.first, place.second);
    return read_.insert(found, {place, std::move(calls)})->calls.get();
  }

  std::shared_ptr<V8Process> process_;
  std::vector<SharedCalls> innermost_;
  std::vector<ReadFrame> read_;
};

class V8Reader final : public native::ScriptReader {
 public:
  explicit V8Reader(std::shared_ptr<V8Process> process) : process_(std::move(process)) {}

  std::shared_ptr<native::Splicer> capture(const native::CaughtThread& thread) override {
    if (thread.sample.user_arch != process_->arch) return nullptr;
    return std::make_shared<V8Splicer>(process_, thread.sample);
  }

 private:
  std::shared_ptr<V8Process> process_;
};

}  // namespace

native::ScriptRuntime v8_runtime() {
  return {.exported_name = "v8dbg_HeapObjectTag",
          .open = [](const native::LoadedBinary& binary,
                     const std::shared_ptr<const native::ProcessMemory>& memory)
              -> std::unique_ptr<native::ScriptReader> {
            return std::make_unique<V8Reader>(std::make_shared<V8Process>(binary, memory));
          }};
}

}  // namespace stackwire::runtimes
