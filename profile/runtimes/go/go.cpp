#include "profile/runtimes/go/go.h"

#include <utility>

#include "profile/runtimes/go/goroutines.h"

namespace stackwire::runtimes {
namespace {

/// Continues a system stack with the frames of its goroutine.
class GoSplicer final : public native::Splicer {
 public:
  explicit GoSplicer(std::vector<native::ProcessAddress> callers) : callers_(std::move(callers)) {}

  void splice(const native::UnwoundStack& stack, native::SplicedStack& spliced) override {
    const auto is_in = [&](native::ProcessAddress address, std::string_view name) {
      const Function* function = stack.code.function_at(address);
      return function != nullptr && function->name == name;
    };
    for (const native::WalkedFrame& frame : stack.frames) spliced.frames.push_back({frame.address});
    // Only these two have just saved the goroutine's place. Elsewhere it is that of an older
    // switch.
    if (stack.frames.empty() || !(is_in(stack.frames.back().address, "runtime.asmcgocall") ||
                                  is_in(stack.frames.back().address, "runtime.systemstack"))) {
      return;
    }
    // A goroutine's first function returns to `goexit`, which has not called it and is left out.
    spliced.truncated = !is_in(callers_.back(), "runtime.goexit");
    for (const native::ProcessAddress caller :
         std::span(callers_).first(callers_.size() - (spliced.truncated ? 0 : 1)))
      spliced.frames.push_back({caller});
  }

 private:
  std::vector<native::ProcessAddress> callers_;
};

class GoReader final : public native::ScriptReader {
 public:
  explicit GoReader(std::shared_ptr<const native::ProcessMemory> memory)
      : memory_(std::move(memory)) {}

  /// A goroutine's stack that is read a moment later often looks sound, and is another one. Holding
  /// a thread costs the program time, so it begins only once system stacks have proved to matter.
  [[nodiscard]] bool needs_still_thread() const override { return wants_stops_; }

  std::shared_ptr<native::Splicer> capture(const native::CaughtThread& thread) override {
    constexpr std::uint8_t kR14 = 14;
    const native::SampleRecord& sample = thread.sample;
    if (sample.user_arch != native::Arch::x86_64) return nullptr;
    // ptrace stops the thread anyway, and just has to hold it longer.
    wants_stops_ |= sample.origin != native::SampleOrigin::tick &&
                    thread.motion != native::ThreadMotion::blocked;
    const auto registers =
        native::Registers::from_perf(sample.user_arch, sample.register_mask, sample.registers);
    const std::uint64_t stack_pointer =
        registers.get(native::traits_of(sample.user_arch).stack_pointer).value_or(0);
    // Go code keeps the `g` of its stack in r14, and C code anything.
    const auto own = go::read_goroutine(*memory_, registers.get(kR14).value_or(0));
    const bool runs_go = own && own->has_on_stack(stack_pointer);
    std::vector<go::CallOfC> calls;
    if (!runs_go) calls = go::calls_of_c(*memory_, sample.stack);
    std::optional<go::Goroutine> goroutine =
        runs_go ? go::goroutine_behind(*memory_, *own) : std::nullopt;
    if (thread.motion == native::ThreadMotion::running) {
      count_sample(goroutine || !calls.empty());
      return nullptr;
    }
    if (!calls.empty() && calls.back().is_current) goroutine = calls.back().caller;
    std::vector<native::ProcessAddress> callers;
    if (goroutine) callers = go::callers_in(*memory_, *goroutine);
    return callers.empty() ? nullptr : std::make_shared<GoSplicer>(std::move(callers));
  }

 private:
  void count_sample(bool is_on_system_stack) {
    // Nearly every program calls C a few times, to start its threads or to look up a name.
    constexpr int kSamplesInWindow = 500;
    constexpr int kSamplesToStop = 10;
    if (++samples_ > kSamplesInWindow) samples_ = samples_on_system_stack_ = 0;
    wants_stops_ |= is_on_system_stack && ++samples_on_system_stack_ >= kSamplesToStop;
  }

  std::shared_ptr<const native::ProcessMemory> memory_;
  int samples_ = 0;
  int samples_on_system_stack_ = 0;
  bool wants_stops_ = false;
};

}  // namespace

std::unique_ptr<native::ScriptReader> open_go_reader(
    std::shared_ptr<const native::ProcessMemory> memory) {
  return std::make_unique<GoReader>(std::move(memory));
}

native::ScriptRuntime go_runtime() {
  return {.exported_name = "_cgo_topofstack",
          .section_name = ".go.buildinfo",
          .open = [](const native::LoadedBinary& /*binary*/,
                     const std::shared_ptr<const native::ProcessMemory>& memory) {
            return open_go_reader(memory);
          }};
}

}  // namespace stackwire::runtimes
