#include "profile/runtimes/hotspot/hotspot.h"

#include <bit>
#include <optional>
#include <utility>

#include "profile/base/mutex.h"
#include "profile/runtimes/hotspot/java_splicer.h"
#include "profile/runtimes/hotspot/thread_names.h"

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
      : variables_(table_variables(binary)),
        locate_source_(binary.locate_source),
        enable_option_(binary.enable_option),
        memory_(std::move(memory)) {}

  std::shared_ptr<native::Splicer> capture(const native::CaughtThread& thread) override {
    if (thread.sample.user_arch != native::Arch::x86_64) return nullptr;
    return capture_java_stack(*jvm_, thread, name_of(thread.own_tid));
  }

  bool has_started() override {
    if (!has_created_vm(variables_, *memory_)) return false;
    const VmStructs vm(variables_, *memory_);
    jvm_.emplace(vm, *memory_, locate_source_);
    // The compilers read the option anew for each method. A user's own choice stands.
    const JvmFlag& option = jvm_->flags.debug_non_safepoints;
    if (option.address != 0 && !option.is_on &&
        !(option.is_default && enable_option_(option.address)))
      diagnostics_.push_back(kInlinedMethodsInexact());
    return true;
  }

  std::vector<Diagnostic> take_diagnostics() override { return std::exchange(diagnostics_, {}); }

 private:
  /// A name is looked up at the thread's 1st, 2nd, 4th, 8th sample and so on: threads are mostly
  /// renamed early, and the search takes time.
  std::string name_of(std::int32_t tid) {
    constexpr std::size_t kMostThreads = 65'536;
    if (samples_of_thread_.size() >= kMostThreads) samples_of_thread_.clear();
    auto& [samples, name] = samples_of_thread_[tid];
    if (!std::has_single_bit(++samples)) return name;
    // Nothing is found while the collector moves the name. When `main` has returned, its thread
    // waits for the others under a new name, which says nothing about its samples.
    std::string found = java_thread_name(*jvm_, tid);
    if (name.empty() || (!found.empty() && found != "DestroyJavaVM")) name = std::move(found);
    return name;
  }

  TableVariables variables_;
  JavaMethods::LocateSource locate_source_;
  std::function<bool(std::uint64_t)> enable_option_;
  std::shared_ptr<const native::ProcessMemory> memory_;
  std::vector<Diagnostic> diagnostics_;
  std::optional<Jvm> jvm_;
  boost::unordered_flat_map<std::int32_t, std::pair<std::uint64_t, std::string>> samples_of_thread_;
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
