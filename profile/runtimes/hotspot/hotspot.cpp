#include "profile/runtimes/hotspot/hotspot.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <utility>

#include "profile/base/mutex.h"
#include "profile/runtimes/hotspot/frame_rules.h"
#include "profile/runtimes/hotspot/thread_names.h"

namespace stackwire::runtimes::hotspot {
namespace {

/// The C++ through which the JVM calls Java, which says nothing about the program.
bool is_jvm_glue(std::string_view name) {
  return name.starts_with("JavaCalls::") || name.starts_with("jni_invoke_");
}

/// Where a collector's thread starts on a task, in a libjvm that has its symbols.
bool starts_jvm_collection(std::string_view name) {
  constexpr std::array<std::string_view, 11> kCollectors = {
      "G1",        "VM_G1", "PS",   "VM_Parallel", "Scavenge",     "VM_Gen",
      "VM_Serial", "Z",     "VM_Z", "Shenandoah",  "VM_Shenandoah"};
  return (name.ends_with("::work") || name.ends_with("::doit") ||
          name.ends_with("::run_service")) &&
         std::ranges::any_of(kCollectors,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

/// What was read is trusted for the rest of an epoch. Code is freed only after no frame has used it
/// for a whole collection, which takes longer.
std::uint64_t current_epoch() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(20);
}

/// What the reader and its splicers share, on two threads.
struct Jvm {
  Jvm(const JvmLayout& found, std::shared_ptr<const native::ProcessMemory> process,
      JavaMethods::LocateSource locate_source)
      : layout(found),
        memory(std::move(process)),
        methods(layout, *memory, std::move(locate_source)),
        code(layout, *memory, methods) {}

  JvmLayout layout;
  std::shared_ptr<const native::ProcessMemory> memory;
  Mutex mutex;
  JavaMethods methods;
  CodeCache code STACKWIRE_GUARDED_BY(mutex);
  /// Where Java code returns to the stub through which C++ has called it.
  std::uint64_t call_stub_return STACKWIRE_GUARDED_BY(mutex) = 0;
};

class JavaSplicer final : public native::Splicer {
 public:
  /// The stack is unwound later, when the process may have ended. So every word that points into
  /// the code cache is looked up now.
  JavaSplicer(std::shared_ptr<Jvm> jvm, const native::SampleRecord& sample, std::string thread_name)
      : jvm_(std::move(jvm)), thread_name_(std::move(thread_name)) {
    const auto registers =
        native::Registers::from_perf(sample.user_arch, sample.register_mask, sample.registers);
    const native::StackCopy stack(registers.get(x86::kRsp).value_or(0), sample.stack, 8);
    const std::uint64_t pc = registers.get(x86::kRip).value_or(0);
    bytecode_register_ = registers.get(x86::kR13).value_or(0);
    const MutexLock lock(jvm_->mutex);
    if (jvm_->call_stub_return == 0)
      jvm_->call_stub_return = read_field(*jvm_->memory, 0, jvm_->layout.call_stub_return);
    call_stub_return_ = jvm_->call_stub_return;
    if (auto site = jvm_->code.site_at(pc, epoch_)) {
      if (is_interpreter(*site)) method_of(stack, registers.get(x86::kRbp).value_or(0));
      places_[pc] = {site, rule_when_interrupted(*site->blob, registers, *jvm_->memory)};
    }
    for (std::uint64_t at = stack.start(); const auto word = stack.word_at(at); at += 8) {
      if (!jvm_->code.contains(*word)) continue;
      const auto [place, added] = places_.try_emplace(*word - 1);
      if (added) place->second.site = jvm_->code.site_at(*word - 1, epoch_);
      const CodeSite* site = place->second.site.get();
      if (added && site != nullptr) place->second.unwind = rule_at_call(*site->blob);
      // A callee saves the frame pointer just below the return address.
      if (site != nullptr && is_interpreter(*site))
        method_of(stack, stack.word_at(at - 8).value_or(0));
    }
  }

  const native::UnwindInfo* unwind_info(native::ProcessAddress address) override {
    const auto place = places_.find(raw(address));
    return place == places_.end() || !place->second.site ? nullptr : &place->second.unwind;
  }

  void splice(const native::UnwoundStack& stack, native::SplicedStack& spliced) override {
    if (stack.frames.empty()) return;
    spliced.thread_name = thread_name_;
    const native::StackCopy copy(stack.frames.front().stack_pointer, stack.copy, 8);
    std::size_t collecting = 0;
    for (const native::WalkedFrame& frame : stack.frames) {
      if (const Function* machine = stack.code.function_at(frame.address)) {
        const bool is_jvm = machine->library == "libjvm.so";
        if (!is_jvm || !is_jvm_glue(machine->name)) spliced.frames.push_back({frame.address});
        if (is_jvm && starts_jvm_collection(machine->name)) collecting = spliced.frames.size();
      } else if (!append_java_frame(copy, frame, &frame == stack.frames.data(), spliced)) {
        spliced.truncated = true;
        spliced.lacks_script_frames |= places_.contains(raw(frame.address));
        break;
      }
    }
    if (collecting > 0) mark_collection(collecting, spliced);
    if (spliced.frames.empty()) spliced.frames.push_back({stack.frames.front().address});
  }

 private:
  struct CodePlace {
    std::shared_ptr<const CodeSite> site;
    native::UnwindInfo unwind;
  };

  static bool is_interpreter(const CodeSite& site) {
    return site.blob->kind == CodeBlob::Kind::interpreter;
  }

  /// It needs the lock.
  const JavaMethod* method_of(const native::StackCopy& stack, std::uint64_t frame_pointer) {
    const std::optional<std::uint64_t> method = stack.word_at(frame_pointer - kMethodSlot);
    return method ? jvm_->methods.at(*method, epoch_) : nullptr;
  }

  /// False if the frame is not known, so that its callers cannot be trusted either.
  bool append_java_frame(const native::StackCopy& copy, const native::WalkedFrame& frame,
                         bool is_innermost, native::SplicedStack& spliced) {
    const auto place = places_.find(raw(frame.address));
    if (place == places_.end() || !place->second.site) return false;
    const CodeSite& site = *place->second.site;
    if (!is_interpreter(site)) {
      if (raw(frame.address) + 1 != call_stub_return_) append_calls(site.calls, spliced);
      return true;
    }
    const MutexLock lock(jvm_->mutex);
    const JavaMethod* method = method_of(copy, frame.frame_pointer);
    // Until a new frame has stored its method, its time goes to its caller.
    if (method == nullptr) return is_innermost && frame.frame_pointer - copy.start() < kMethodSlot;
    // The frame's own copy of r13 is brought up to date only before a call.
    const bool is_in_register = is_innermost && bytecode_register_ >= method->bytecode.start &&
                                bytecode_register_ < method->bytecode.end;
    const std::uint64_t bytecode =
        is_in_register
            ? bytecode_register_
            : copy.word_at(frame.frame_pointer - bytecode_slot(jvm_->layout.version)).value_or(0);
    interpreted_.push_back(method->call_at(bytecode - method->bytecode.start));
    spliced.frames.push_back(
        {.function = interpreted_.back().function.get(), .line = interpreted_.back().line});
    return true;
  }

  std::shared_ptr<Jvm> jvm_;
  std::string thread_name_;
  std::uint64_t epoch_ = current_epoch();
  std::uint64_t bytecode_register_ = 0;
  std::uint64_t call_stub_return_ = 0;
  boost::unordered_flat_map<std::uint64_t, CodePlace> places_;
  /// They keep the functions of the spliced frames alive.
  JitCalls interpreted_;
};

class JavaReader final : public native::ScriptReader {
 public:
  JavaReader(const native::LoadedBinary& binary,
             std::shared_ptr<const native::ProcessMemory> memory)
      : variables_(table_variables(binary)),
        locate_source_(binary.locate_source),
        memory_(std::move(memory)) {}

  std::shared_ptr<native::Splicer> capture(const native::CaughtThread& thread) override {
    if (thread.sample.user_arch != native::Arch::x86_64) return nullptr;
    return std::make_shared<JavaSplicer>(jvm_, thread.sample, name_of(thread.own_tid));
  }

  bool has_started() override {
    if (!has_created_vm(variables_, *memory_)) return false;
    const VmStructs vm(variables_, *memory_);
    jvm_ = std::make_shared<Jvm>(read_layout(vm, *memory_), memory_, locate_source_);
    return true;
  }

 private:
  /// A name is looked up at the thread's 1st, 2nd, 4th, 8th sample and so on: threads are mostly
  /// renamed early, and the search takes time.
  std::string name_of(std::int32_t tid) {
    constexpr std::size_t kMostThreads = 65'536;
    if (samples_of_thread_.size() >= kMostThreads) samples_of_thread_.clear();
    auto& [samples, name] = samples_of_thread_[tid];
    if (std::has_single_bit(++samples)) name = java_thread_name(jvm_->layout, *memory_, tid);
    return name;
  }

  TableVariables variables_;
  JavaMethods::LocateSource locate_source_;
  std::shared_ptr<const native::ProcessMemory> memory_;
  std::shared_ptr<Jvm> jvm_;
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
