#include "profile/runtimes/hotspot/java_splicer.h"

#include <algorithm>
#include <array>

#include "profile/runtimes/hotspot/code_snapshot.h"
#include "profile/runtimes/hotspot/frozen_frames.h"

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

/// An interpreted frame holds its caller's stack pointer, which is never far from the frame.
bool may_be_interpreted_frame(const JvmCpu& cpu, const native::StackCopy& stack,
                              std::uint64_t frame_pointer) {
  constexpr std::uint64_t kMaxVariableBytes = 1U << 20U;
  const std::uint64_t lowest = frame_pointer - cpu.max_callers_stack_below;
  return stack.word_at(frame_pointer - kCallersStackSlot).value_or(0) - lowest <
         cpu.max_callers_stack_below + kMaxVariableBytes;
}

/// Continuations are seldom nested, but dead parts of a stack may hold earlier barriers.
constexpr std::size_t kMaxBarriers = 8;

class JavaSplicer final : public native::Splicer {
 public:
  JavaSplicer(Jvm& jvm, const native::CaughtThread& thread, ThreadFacts facts,
              std::shared_ptr<const std::string> deep_stack)
      : facts_(std::move(facts)),
        deep_stack_(std::move(deep_stack)),
        bytecode_slot_(jvm.cpu.bytecode_slot),
        call_stub_return_(jvm.call_stub_return) {
    const native::SampleRecord& sample = thread.sample;
    const auto registers =
        native::Registers::from_perf(sample.user_arch, sample.register_mask, sample.registers);
    const native::ArchTraits& arch = native::traits_of(sample.user_arch);
    const native::StackCopy stack(registers.get(arch.stack_pointer).value_or(0),
                                  stack_to_unwind(sample.stack), 8);
    const std::uint64_t pc = registers.get(arch.program_counter).value_or(0);
    bytecode_register_ = registers.get(jvm.cpu.bytecode_register).value_or(0);
    if (auto site = jvm.code.site_at(pc, jvm.epoch)) {
      if (site->is_interpreter())
        add_method(jvm, stack, registers.get(arch.frame_pointer).value_or(0));
      code_.add_interrupted(
          pc, {site, jvm.cpu.rule_when_interrupted(*site->blob, registers, stack, jvm.memory)});
    }
    // A leaf function leaves its return address in the link register, if the CPU has one.
    const std::uint64_t link = registers.get(arch.return_address).value_or(0);
    if (link != pc && jvm.code.contains(link)) code_.add_return_address(link, jvm);
    // Which words are return addresses is known only once native frames have been unwound too. So
    // every word that points into the code cache is looked up.
    for (std::uint64_t at = stack.start(); const auto word = stack.word_at(at); at += 8) {
      if (!jvm.code.contains(*word)) continue;
      const CodeSite* site = code_.add_return_address(*word, jvm);
      const std::uint64_t call = (*word & jvm.code.address_mask()) - 1;
      if (site != nullptr && is_return_barrier(*site, call) && frozen_.size() < kMaxBarriers) {
        if (auto frozen = FrozenFrames::capture(jvm, thread.motion, stack, at, code_))
          frozen_.emplace(stack.word_at(at - 8).value_or(0), std::move(*frozen));
      }
      if (may_be_interpreted_frame(jvm.cpu, stack, at - 8)) add_method(jvm, stack, at - 8);
    }
  }

  const native::UnwindInfo* unwind_info(native::ProcessAddress address) override {
    const CodeSnapshot::Place* place = code_.place_at(raw(address));
    return place == nullptr ? nullptr : &place->unwind;
  }

  std::optional<native::RuntimeWait> wait_at(native::ProcessAddress /*futex*/) override {
    return facts_.wait;
  }

  std::string_view stack_to_unwind(std::string_view copy) override {
    return deep_stack_ ? *deep_stack_ : copy;
  }

  void splice(const native::UnwoundStack& stack, native::SplicedStack& spliced) override {
    if (stack.frames.empty()) return;
    spliced.thread_name = facts_.name;
    spliced.task_name = facts_.task_name;
    const native::StackCopy copy(stack.frames.front().stack_pointer, stack_to_unwind(stack.copy),
                                 8);
    std::size_t collecting = 0;
    for (const native::WalkedFrame& frame : stack.frames) {
      if (const Function* machine = stack.code.function_at(frame.address)) {
        const bool is_jvm = machine->library == "libjvm.so";
        if (!is_jvm || !is_jvm_glue(machine->name)) spliced.frames.push_back({frame.address});
        if (is_jvm && starts_jvm_collection(machine->name)) collecting = spliced.frames.size();
      } else if (!append_java_frame(
                     copy, frame, &frame == stack.frames.data() ? nullptr : &frame - 1, spliced)) {
        spliced.truncated = true;
        spliced.lacks_script_frames |= code_.was_looked_up(raw(frame.address));
        break;
      }
    }
    if (collecting > 0) mark_collection(collecting, spliced);
    if (spliced.frames.empty()) spliced.frames.push_back({stack.frames.front().address});
  }

 private:
  void add_method(Jvm& jvm, const native::StackCopy& stack, std::uint64_t frame_pointer) {
    code_.add_method(stack.word_at(frame_pointer - kMethodSlot).value_or(0), jvm.methods,
                     jvm.epoch);
  }

  /// Java code returns to only two of the shared stubs: the return barrier and the call stub. A
  /// stub that has called C++ passes this test too.
  [[nodiscard]] bool is_return_barrier(const CodeSite& site, std::uint64_t address) const {
    return site.blob->has_stub_routines() && address + 1 != call_stub_return_;
  }

  [[nodiscard]] bool is_java_frame(const native::WalkedFrame* frame) const {
    const CodeSnapshot::Place* place =
        frame == nullptr ? nullptr : code_.place_at(raw(frame->address));
    return place != nullptr && place->site->blob->kind != CodeBlob::Kind::stub;
  }

  /// `callee` is null for the innermost frame. Returns false if the frame is not known, so that its
  /// callers cannot be trusted either.
  bool append_java_frame(const native::StackCopy& copy, const native::WalkedFrame& frame,
                         const native::WalkedFrame* callee, native::SplicedStack& spliced) const {
    const bool is_innermost = callee == nullptr;
    const CodeSnapshot::Place* place = code_.place_at(raw(frame.address));
    if (place == nullptr) return false;
    if (is_java_frame(callee) && is_return_barrier(*place->site, raw(frame.address))) {
      const auto frozen = frozen_.find(frame.frame_pointer);
      return frozen != frozen_.end() && frozen->second.append_callers(code_, spliced);
    }
    if (!place->site->is_interpreter()) {
      if (raw(frame.address) + 1 != call_stub_return_) append_calls(place->site->calls, spliced);
      return true;
    }
    // Only an interpreter that has no frame of its own is unwound by a plain offset.
    if (place->unwind.rule.kind == native::UnwindRule::Kind::offsets) return true;
    const JavaMethod* method =
        code_.method_at(copy.word_at(frame.frame_pointer - kMethodSlot).value_or(0));
    // Until a new frame has stored its method, its time goes to its caller.
    if (method == nullptr) return is_innermost && frame.frame_pointer - copy.start() < kMethodSlot;
    // The interpreter saves its bytecode register in the frame only before a call.
    const bool is_in_register = is_innermost && bytecode_register_ >= method->bytecode.start &&
                                bytecode_register_ < method->bytecode.end;
    const std::uint64_t bytecode =
        is_in_register ? bytecode_register_
                       : copy.word_at(frame.frame_pointer - bytecode_slot_).value_or(0);
    spliced.frames.push_back({.function = method->function.get(),
                              .line = method->call_at(bytecode - method->bytecode.start).line});
    return true;
  }

  ThreadFacts facts_;
  std::shared_ptr<const std::string> deep_stack_;
  std::uint64_t bytecode_slot_;
  std::uint64_t call_stub_return_;
  std::uint64_t bytecode_register_ = 0;
  CodeSnapshot code_;
  /// The key is the frame pointer of the frame that has entered the continuation.
  std::map<std::uint64_t, FrozenFrames> frozen_;
};

}  // namespace

std::shared_ptr<native::Splicer> capture_java_stack(Jvm& jvm, const native::CaughtThread& thread,
                                                    ThreadFacts facts,
                                                    std::shared_ptr<const std::string> deep_stack) {
  jvm.update_epoch(thread.time);
  return std::make_shared<JavaSplicer>(jvm, thread, std::move(facts), std::move(deep_stack));
}

}  // namespace stackwire::runtimes::hotspot
