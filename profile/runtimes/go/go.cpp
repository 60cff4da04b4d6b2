#include "profile/runtimes/go/go.h"

#include <utility>

#include "profile/runtimes/go/goroutine_record.h"
#include "profile/runtimes/go/goroutines.h"
#include "profile/runtimes/go/parked_goroutines.h"

namespace stackwire::runtimes {
namespace {

/// Names the goroutine of a sample, and continues a system stack with its frames.
class GoSplicer final : public native::Splicer {
 public:
  GoSplicer(std::string name, std::vector<native::ProcessAddress> callers)
      : name_(std::move(name)), callers_(std::move(callers)) {}

  void splice(const native::UnwoundStack& stack, native::SplicedStack& spliced) override {
    const auto is_in = [&](native::ProcessAddress address, std::string_view name) {
      const Function* function = stack.code.function_at(address);
      return function != nullptr && function->name == name;
    };
    for (const native::WalkedFrame& frame : stack.frames) spliced.frames.push_back({frame.address});
    spliced.task_name = name_;
    if (callers_.empty()) return;
    // Only these two functions have just saved the goroutine's registers. Anywhere else, the saved
    // registers are those of an earlier stack switch.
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
  std::string name_;
  std::vector<native::ProcessAddress> callers_;
};

class GoReader final : public native::ScriptReader {
 public:
  GoReader(const native::LoadedBinary& binary, std::shared_ptr<const native::ProcessMemory> memory)
      : memory_(std::move(memory)),
        arch_(binary.arch),
        code_(binary.code),
        zeroed_data_(binary.zeroed_data) {}

  std::unique_ptr<native::TaskReader> open_tasks() override {
    if (arch_ != native::Arch::x86_64) return nullptr;
    return go::open_parked_goroutines(memory_, code_, zeroed_data_);
  }

  /// A goroutine's stack that is read a moment later often looks valid, but belongs to another
  /// call. Stopping a thread costs the program time, so stops begin only once system stacks have
  /// proved to matter.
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
      goroutine.reset();
    } else if (!calls.empty() && calls.back().is_current) {
      goroutine = calls.back().caller;
    }
    std::vector<native::ProcessAddress> callers;
    if (goroutine) callers = go::callers_in(*memory_, *goroutine);
    // A call of the vDSO changes the stack, and leaves the goroutine in its register.
    std::string name = goroutine ? name_of(*goroutine) : own ? name_of(*own) : "";
    if (callers.empty() && name.empty()) return nullptr;
    return std::make_shared<GoSplicer>(std::move(name), std::move(callers));
  }

 private:
  /// Returns an empty result for a system stack, and for a goroutine that has ended since the
  /// sample.
  [[nodiscard]] std::string name_of(const go::Goroutine& goroutine) const {
    const auto record = go::GoroutineRecord::read(*memory_, goroutine.address);
    const bool is_alive =
        record && record->id() != 0 && record->status() != go::GoroutineRecord::Status::dead;
    return is_alive ? record->name(*memory_, code_) : "";
  }

  void count_sample(bool is_on_system_stack) {
    // Nearly every program calls C a few times, to start its threads or to look up a name.
    constexpr int kSamplesInWindow = 500;
    constexpr int kSamplesToStop = 10;
    if (++samples_ > kSamplesInWindow) samples_ = samples_on_system_stack_ = 0;
    wants_stops_ |= is_on_system_stack && ++samples_on_system_stack_ >= kSamplesToStop;
  }

  std::shared_ptr<const native::ProcessMemory> memory_;
  native::Arch arch_;
  native::AddressRange code_;
  native::AddressRange zeroed_data_;
  int samples_ = 0;
  int samples_on_system_stack_ = 0;
  bool wants_stops_ = false;
};

}  // namespace

native::ScriptRuntime go_runtime() {
  return {.exported_name = "_cgo_topofstack",
          .section_name = ".go.buildinfo",
          .open = [](const native::LoadedBinary& binary,
                     const std::shared_ptr<const native::ProcessMemory>& memory)
              -> std::unique_ptr<native::ScriptReader> {
            return std::make_unique<GoReader>(binary, memory);
          }};
}

}  // namespace stackwire::runtimes
