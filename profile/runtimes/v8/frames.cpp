#include "profile/runtimes/v8/frames.h"

#include <algorithm>

#include "profile/native/machine/byte_reader.h"
#include "profile/native/machine/pointer_authentication.h"

namespace stackwire::runtimes {
namespace {

constexpr std::size_t kMaxV8FramesSeen = 100'000;
constexpr std::size_t kMaxV8BytesHeld = std::size_t{64} << 20;
/// Nothing tells the reader when code is freed. So caches above this size are cleared at regular
/// intervals, and a program that keeps compiling does not fill them up to `kMaxV8BytesHeld`.
constexpr std::size_t kV8BytesHeldForGood = std::size_t{1} << 20;
constexpr std::uint64_t kV8SamplesPerRenewal = 20'000;
/// An address that had no code may get some, so it is searched again after this many samples.
constexpr std::uint64_t kV8SamplesPerSearch = 200;
/// Listing a process's maps takes a millisecond, so one that finds nothing is not repeated sooner.
constexpr std::uint64_t kV8SamplesPerListing = 100;
constexpr std::int32_t kMaxV8BytecodeBytes = 16 << 20;

SharedCalls share(JitCalls calls) { return std::make_shared<const JitCalls>(std::move(calls)); }

const SharedCalls& shared_unread_calls() {
  static const SharedCalls calls = share(unread_calls());
  return calls;
}

const SharedCalls& regexp_calls() {
  static const SharedCalls calls = share({{std::make_shared<const Function>(
      Function{.kind = FunctionKind::native, .name = "(regular expression)"})}});
  return calls;
}

}  // namespace

V8Frames::V8Frames(V8Layout layout, const native::LoadedBinary& binary,
                   std::shared_ptr<const native::ProcessMemory> memory)
    : heap_(std::move(layout), std::move(memory)),
      list_code_in_files_(binary.list_code_in_files),
      code_in_files_(list_code_in_files_()) {}

void V8Frames::trim() {
  ++samples_;
  if (seen_.size() > kMaxV8FramesSeen) seen_.clear();
  if (misses_.size() > kMaxV8FramesSeen) misses_.clear();
  const std::size_t limit =
      samples_ % kV8SamplesPerRenewal == 0 ? kV8BytesHeldForGood : kMaxV8BytesHeld;
  if (functions_.bytes_held() + code_space_.bytes_held() + wasm_.bytes_held() > limit) {
    seen_.clear();
    code_space_.forget();
    functions_.forget();
    wasm_.forget();
  }
}

std::optional<V8Frames::Slots> V8Frames::slots_of(const native::StackCopy& stack,
                                                  std::uint64_t frame) {
  const auto below = [&](std::uint64_t words) {
    return stack.word_at(frame - 8 * words).value_or(0);
  };
  if (!is_v8_pointer(below(1)) || !is_v8_pointer(below(2))) return std::nullopt;
  return Slots{below(2), below(4), below(5), below(6)};
}

bool V8Frames::is_in_file(std::uint64_t address) const {
  const auto found =
      std::ranges::upper_bound(code_in_files_, address, {}, &native::AddressRange::end);
  return found != code_in_files_.end() && found->start <= address;
}

std::shared_ptr<const V8Code> V8Frames::code_at(std::uint64_t address) {
  if (is_in_file(address)) return nullptr;
  const auto miss = misses_.find(address);
  if (miss != misses_.end() && samples_ - miss->second < kV8SamplesPerSearch) return nullptr;
  std::shared_ptr<const V8Code> code = code_space_.find(address);
  if (code) return code;
  misses_[address] = samples_;
  // It may be in a new library. V8 also maps its built-in code again beside each isolate's own.
  if (samples_ < next_listing_ || !heap_.memory().value<char>(address)) return nullptr;
  code_in_files_ = list_code_in_files_();
  if (!is_in_file(address)) next_listing_ = samples_ + kV8SamplesPerListing;
  return nullptr;
}

SharedCalls V8Frames::compiled_calls(const V8Code& code, const Slots& slots,
                                     std::uint64_t address) {
  if (code.kind == V8Code::Kind::regexp) return regexp_calls();
  if (code.kind == V8Code::Kind::optimised)
    return code.function ? share(code.calls_at(address)) : shared_unread_calls();
  const V8Object object = heap_.object(code.bytecode);
  // Baseline code keeps its feedback where the interpreter keeps its offset, or in the next word.
  const auto bytecode = functions_.of_bytecode(
      object, std::array{slots.closure, slots.feedback, slots.bytecode_offset});
  if (!bytecode) return shared_unread_calls();
  const std::int32_t length =
      std::clamp(v8_integer(object.field(8)).value_or(0), 0, kMaxV8BytecodeBytes);
  const auto bytes = heap_.memory().bytes(object.address_of(heap_.layout().bytecode_data), length);
  const std::optional<std::int64_t> offset = baseline_bytecode_offset(
      code.bytecode_lengths, bytes.value_or(""), heap_.layout(), address - code.start);
  return share({offset ? bytecode->call_at(*offset) : JitCall{bytecode->function.function}});
}

SharedCalls V8Frames::uncompiled_calls(const Slots& slots) {
  const V8Object object = heap_.object(slots.bytecode);
  // The interpreter counts from the pointer to the bytecode's object.
  const std::optional<std::int32_t> offset = v8_integer(slots.bytecode_offset);
  const std::optional<V8Function> of_closure = functions_.of_closure(slots.closure);
  // The frame of a built-in function has anything there, even what an earlier frame has left.
  if (!of_closure || of_closure->script) {
    const auto bytecode = functions_.of_bytecode(
        object, std::array{slots.closure, slots.feedback, slots.bytecode_offset});
    if (bytecode && offset)
      return share({bytecode->call_at(std::int64_t{*offset} + 1 - heap_.layout().bytecode_data)});
    // The closure's address may be another function's by now.
    if (object.type == heap_.layout().types.bytecode && offset) return shared_unread_calls();
  }
  if (!of_closure) return shared_unread_calls();
  if (!of_closure->script && of_closure->function->name.empty()) return nullptr;
  return share({{of_closure->function}});
}

SharedCalls V8Frames::script_calls(const Slots& slots, std::uint64_t address) {
  const auto remember = [&](const Key& key, SharedCalls calls) {
    if (calls != shared_unread_calls()) seen_[key] = calls;
    return calls;
  };
  if (!is_in_file(address)) {
    const Key key{slots.closure, address, 0};
    if (const auto seen = seen_.find(key); seen != seen_.end()) return seen->second;
    const std::shared_ptr<const V8Code> code = code_at(address);
    if (code && code->kind != V8Code::Kind::other)
      return remember(key, compiled_calls(*code, slots, address));
    if (!code && !is_in_file(address)) return shared_unread_calls();
  }
  const Key key{slots.closure, slots.bytecode, slots.bytecode_offset};
  if (const auto seen = seen_.find(key); seen != seen_.end()) return seen->second;
  SharedCalls calls = uncompiled_calls(slots);
  // Without bytecode the key would be little more than the closure's address, which is soon reused.
  const bool is_sure = calls && (calls->front().line != 0 || calls->front().function->url.empty());
  return is_sure ? remember(key, std::move(calls)) : calls;
}

SharedCalls V8Frames::wasm_calls(const native::StackCopy& stack, std::uint64_t frame,
                                 std::uint64_t address) {
  // Below its type, a wasm frame has its module's instance.
  const Key key{stack.word_at(frame - 16).value_or(0), address, 0};
  if (const auto seen = seen_.find(key); seen != seen_.end()) return seen->second;
  if (std::optional<Function> function = wasm_.function_at(address))
    return seen_[key] = share({{std::make_shared<const Function>(std::move(*function))}});
  static const SharedCalls unnamed = share(
      {{std::make_shared<const Function>(Function{.kind = FunctionKind::wasm, .name = "(wasm)"})}});
  return unnamed;
}

SharedCalls V8Frames::typed_calls(const native::StackCopy& stack, std::uint64_t frame,
                                  std::uint64_t address) {
  if (is_in_file(address)) return nullptr;
  const auto has_type = [&](int type) {
    return stack.word_at(frame - 8) == static_cast<std::uint64_t>(type) * 2;
  };
  if (has_type(heap_.layout().regexp_frame_type)) return regexp_calls();
  return has_type(heap_.layout().wasm_frame_type) ? wasm_calls(stack, frame, address) : nullptr;
}

SharedCalls V8Frames::calls_of(const native::StackCopy& stack, std::uint64_t frame,
                               std::uint64_t address) {
  const std::optional<Slots> slots = slots_of(stack, frame);
  return slots ? script_calls(*slots, address) : typed_calls(stack, frame, address);
}

std::uint64_t V8Frames::call_before(std::uint64_t return_address,
                                    const native::StackCopy& stack) const {
  return (return_address & native::return_address_mask(heap_.layout().cpu.arch, stack.start())) - 1;
}

std::optional<std::uint64_t> V8Frames::frameless_return_address(const V8Code& code,
                                                                std::uint64_t address,
                                                                const V8Sample& sample) const {
  constexpr std::uint64_t kAround = 96;
  const std::uint64_t from = std::max(code.start, address - kAround);
  const std::string bytes = heap_.memory().bytes(from, address - from + kAround).value_or("");
  if (bytes.empty()) return std::nullopt;
  V8CodeWindow window{bytes, address - from, from == code.start};
  if (std::string_view lengths = code.bytecode_lengths; code.kind == V8Code::Kind::baseline)
    window.baseline_prologue = native::take_leb128(lengths).value_or(0);
  return heap_.layout().cpu.frameless_return_address(window, sample);
}

bool V8Frames::follows_call(std::uint64_t return_address) const {
  const auto code = heap_.memory().bytes(return_address - kV8CallBytes, kV8CallBytes);
  return code && heap_.layout().cpu.ends_in_call(*code);
}

std::optional<std::uint64_t> V8Frames::caller_of_builtin(const V8Sample& sample,
                                                         const Slots& slots) {
  // Most builtins have no frame, so the frame pointer is still that of their caller.
  const std::optional<std::uint64_t> word = heap_.layout().cpu.leaf_return_address(sample);
  if (!word) return std::nullopt;
  const std::uint64_t return_address = call_before(*word, sample.stack) + 1;
  if (is_in_file(return_address)) return std::nullopt;
  if (seen_.contains({slots.closure, return_address - 1, 0})) return return_address - 1;
  if (!follows_call(return_address)) return std::nullopt;
  const std::shared_ptr<const V8Code> code = code_at(return_address - 1);
  if (!code) return std::nullopt;
  // In a frame of the built-in's own, the word may be left over from an earlier call.
  const std::optional<V8Function> owner = functions_.of_closure(slots.closure);
  const bool owns_frame =
      code->kind == V8Code::Kind::baseline
          ? code->bytecode == slots.bytecode
          : code->function && (!owner || *owner->function == *code->function->function);
  return owns_frame ? std::optional(return_address - 1) : std::nullopt;
}

std::vector<SharedCalls> V8Frames::innermost_calls(const native::StackCopy& stack,
                                                   const native::Registers& registers) {
  const V8Cpu& cpu = heap_.layout().cpu;
  const native::ArchTraits& arch = native::traits_of(cpu.arch);
  const std::uint64_t address = registers.get(arch.program_counter).value_or(0);
  const std::uint64_t frame = registers.get(arch.frame_pointer).value_or(0);
  std::optional<Slots> slots = slots_of(stack, frame);
  if (is_in_file(address)) {
    if (!slots) return {};
    if (const auto caller = caller_of_builtin({registers, stack}, *slots))
      return {script_calls(*slots, *caller)};
    // The interpreter saves its offset in the frame only before a call.
    const std::uint64_t offset = registers.get(cpu.bytecode_offset_register).value_or(0);
    if (registers.get(cpu.bytecode_register) == slots->bytecode && offset < kMaxV8BytecodeBytes &&
        v8_integer(slots->bytecode_offset)) {
      slots->bytecode_offset = offset << 32;
    }
    return {script_calls(*slots, address)};
  }
  if (SharedCalls typed = slots ? nullptr : typed_calls(stack, frame, address)) return {typed};
  const std::shared_ptr<const V8Code> code = code_at(address);
  if (!code || code->kind == V8Code::Kind::other) return {calls_of(stack, frame, address)};

  const auto return_address = frameless_return_address(*code, address, {registers, stack});
  if (!return_address && slots) return {script_calls(*slots, address)};
  const Slots entry{.closure = registers.get(cpu.closure_register).value_or(0)};
  std::vector<SharedCalls> calls = {compiled_calls(*code, entry, address)};
  if (return_address) calls.push_back(calls_of(stack, frame, call_before(*return_address, stack)));
  return calls;
}

}  // namespace stackwire::runtimes
