#include "profile/runtimes/hotspot/hotspot.h"

#include <bit>
#include <optional>
#include <utility>

#include "profile/base/mutex.h"
#include "profile/runtimes/hotspot/deep_stack.h"
#include "profile/runtimes/hotspot/java_splicer.h"
#include "profile/runtimes/hotspot/java_threads.h"
#include "profile/runtimes/hotspot/java_waits.h"
#include "profile/runtimes/hotspot/virtual_threads.h"

namespace stackwire::runtimes::hotspot {
namespace {

constexpr DiagnosticKind kInlinedMethodsInexact{
    "jvm_inlined_methods",
    "This JVM describes its compiled code only at calls and safepoints, so the time of an inlined "
    "method goes to its caller or a neighbour. Start it with -XX:+UnlockDiagnosticVMOptions "
    "-XX:+DebugNonSafepoints, or put those two in JAVA_TOOL_OPTIONS."};

class JavaReader final : public native::ScriptReader {
 public:
  JavaReader(const native::LoadedBinary& binary,
             std::shared_ptr<const native::ProcessMemory> memory)
      : arch_(binary.arch),
        variables_(table_variables(binary)),
        locate_source_(binary.locate_source),
        enable_option_(binary.enable_option),
        memory_(std::move(memory)) {}

  std::shared_ptr<native::Splicer> capture(const native::CaughtThread& thread) override {
    if (thread.sample.user_arch != arch_) return nullptr;
    const bool is_blocked = thread.motion == native::ThreadMotion::blocked;
    KnownThread& known = update_thread(thread.own_tid, is_blocked);
    ThreadFacts facts{known.name};
    if (known.address != 0 && is_blocked) facts.wait = wait_of_java_thread(*jvm_, known.address);
    if (jvm_->layout.mounted_thread && known.name.starts_with("ForkJoinPool-"))
      facts.task_name = mounted_thread_name(*jvm_, known.address, thread.sample.stack);
    return capture_java_stack(*jvm_, thread, std::move(facts),
                              known.deep_stack.complete(*jvm_, thread, known.stack_base));
  }

  std::unique_ptr<native::TaskReader> open_tasks() override {
    if (jvm_->layout.version < kVirtualThreadsVersion) return nullptr;
    return open_virtual_threads(arch_, memory_, *vm_, locate_source_);
  }

  bool has_started() override {
    if (!has_created_vm(variables_, *memory_)) return false;
    jvm_.emplace(arch_, vm_.emplace(variables_, *memory_), *memory_, locate_source_);
    // The compilers read the option again for each method. A value that the user has set is left
    // alone.
    const JvmFlag& option = jvm_->flags.debug_non_safepoints;
    if (option.address != 0 && !option.is_on &&
        !(option.is_default && enable_option_(option.address)))
      diagnostics_.push_back(kInlinedMethodsInexact());
    return true;
  }

  std::vector<Diagnostic> take_diagnostics() override { return std::exchange(diagnostics_, {}); }

 private:
  struct KnownThread {
    std::uint64_t samples = 0;
    std::string name;
    std::uint64_t stack_base = 0;
    std::uint64_t address = 0;
    DeepStack deep_stack;
  };

  /// A thread is looked up at its 1st, 2nd, 4th, 8th sample and so on: threads are mostly renamed
  /// early, and the search takes time.
  KnownThread& update_thread(std::int32_t tid, bool is_blocked) {
    constexpr std::size_t kMostThreads = 65'536;
    if (threads_.size() >= kMostThreads) threads_.clear();
    KnownThread& known = threads_[tid];
    // A thread can leave the JVM and join it again, as the main thread does.
    if (known.address != 0 && is_blocked && tid_of(*jvm_, known.address) != tid) known.samples = 0;
    if (!std::has_single_bit(++known.samples)) return known;
    JavaThread found = read_java_thread(*jvm_, tid);
    known.stack_base = found.stack_base;
    known.address = found.address;
    // No name is found while the collector moves it. When `main` has returned, its thread waits for
    // the others under a new name, which says nothing about its samples.
    if (known.name.empty() || (!found.name.empty() && found.name != "DestroyJavaVM"))
      known.name = std::move(found.name);
    return known;
  }

  native::Arch arch_;
  TableVariables variables_;
  JavaMethods::LocateSource locate_source_;
  std::function<bool(std::uint64_t)> enable_option_;
  std::shared_ptr<const native::ProcessMemory> memory_;
  std::vector<Diagnostic> diagnostics_;
  std::optional<VmStructs> vm_;
  std::optional<Jvm> jvm_;
  boost::unordered_flat_map<std::int32_t, KnownThread> threads_;
};

}  // namespace
}  // namespace stackwire::runtimes::hotspot

namespace stackwire::runtimes {

native::ScriptRuntime hotspot_runtime() {
  return {.exported_name = "gHotSpotVMStructs",
          .open = [](const native::LoadedBinary& binary,
                     const std::shared_ptr<const native::ProcessMemory>& memory)
              -> std::unique_ptr<native::ScriptReader> {
            return std::make_unique<hotspot::JavaReader>(binary, memory);
          }};
}

}  // namespace stackwire::runtimes
