#include "profile/runtimes/v8/code.h"

namespace stackwire::runtimes {
namespace {

/// The start of a function's machine code is searched for at most this far before an address.
constexpr std::uint64_t kMaxV8CodeBytes = std::uint64_t{2} << 20;
constexpr std::uint64_t kV8SearchBlock = 4096;
/// An InstructionStream's header is no longer than this, with its padding.
constexpr std::uint64_t kMaxV8CodeHeader = 128;
constexpr int kV8CodeKindMask = 15;
/// A position has 16 bits for the number of its inlining.
constexpr std::size_t kMaxV8Inlinings = 0xFFFF;

}  // namespace

JitCalls V8Code::calls_at(std::uint64_t address) const {
  if (!function) return unread_calls();
  JitCalls calls;
  V8Position position = positions.at(static_cast<std::int64_t>(address - start));
  while (position.inlining() >= 0) {
    if (position.inlining() >= std::ssize(inlinings) || calls.size() == kMaxInliningDepth)
      return {unread_calls().front(), {function->function}};
    const Inlining& inlining = inlinings[position.inlining()];
    calls.push_back(inlining.function ? inlining.function->call_at(position.offset())
                                      : unread_calls().front());
    position = inlining.call;
  }
  calls.push_back(function->call_at(position.offset()));
  return calls;
}

void V8CodeSpace::forget() {
  known_.clear();
  bytes_held_ = 0;
}

std::optional<V8Object> V8CodeSpace::code_of(std::uint64_t holder) {
  const V8Layout& layout = heap_.layout();
  const V8Object instructions = heap_.object(holder);
  if (instructions.type != layout.types.instructions) return std::nullopt;
  const V8Object code = heap_.object(instructions.field(8));
  if (code.type != layout.types.code || code.field(layout.code_start) - holder > kMaxV8CodeHeader)
    return std::nullopt;
  holder_map_ = instructions.field(0);
  return code;
}

std::optional<std::pair<std::uint64_t, V8Object>> V8CodeSpace::search_before(
    std::uint64_t address) {
  // Machine code has few words that look like pointers. Where there are many, the address was a
  // stale word on the stack that points into data, and each try would cost a system call.
  int tries_left = 32;
  constexpr std::uint64_t kEndOfUserMemory = std::uint64_t{1} << 48;
  std::array<std::uint64_t, kV8SearchBlock / 8> words{};
  for (std::uint64_t block = address / kV8SearchBlock * kV8SearchBlock;
       address - block < kMaxV8CodeBytes; block -= kV8SearchBlock) {
    if (!heap_.memory().fill(block, {reinterpret_cast<char*>(words.data()), sizeof words})) break;
    for (std::uint64_t i = std::min((address - block) / 8, words.size()); i-- > 0;) {
      const std::uint64_t word = words[i];
      const bool may_be_map =
          is_v8_pointer(word) && word % 8 == 1 && word > kV8SearchBlock && word < kEndOfUserMemory;
      if (holder_map_ != 0 ? word != holder_map_ : !may_be_map) continue;
      if (tries_left-- == 0) return std::nullopt;
      const std::uint64_t holder = block + 8 * i + 1;
      if (const std::optional<V8Object> code = code_of(holder)) return std::pair(holder, *code);
    }
  }
  return std::nullopt;
}

std::array<std::uint64_t, 3> V8CodeSpace::identity_of(const V8Object& code) const {
  const V8Layout& layout = heap_.layout();
  return {code.pointer, code.field(layout.code_deoptimization + 8),
          code.field<std::uint32_t>(layout.code_size)};
}

void V8CodeSpace::read_optimised(const V8Object& object, V8Code& code) {
  const V8Layout& layout = heap_.layout();
  const V8Object data = heap_.object(object.field(layout.code_deoptimization));
  code.function = functions_.of_shared_info(heap_.element(data, layout.own_function_index));
  const std::string table =
      heap_.byte_array(object.field(layout.code_deoptimization + 8)).value_or("");
  code.positions = V8PositionTable(table, layout);

  const V8Object literals = heap_.object(heap_.element(data, layout.inlined_functions_index));
  const std::string inlinings =
      heap_.byte_array(heap_.element(data, layout.inlining_positions_index)).value_or("");
  // Each is an InliningPosition of src/codegen/source-position.h.
  for (native::ByteReader reader(inlinings);
       reader.rest().size() >= 16 && code.inlinings.size() < kMaxV8Inlinings; reader.skip(4)) {
    const V8Position call{reader.u64()};
    const std::int32_t literal = reader.i32();
    constexpr std::uint64_t kWeakMark = 2;
    code.inlinings.push_back(
        {literal == -1 ? code.function
                       : functions_.of_shared_info(heap_.element(literals, literal) & ~kWeakMark),
         call});
  }
  bytes_held_ += table.size() * 8 + inlinings.size() * 4;
}

std::shared_ptr<const V8Code> V8CodeSpace::find(std::uint64_t address) {
  if (const auto known = known_.upper_bound(address);
      known != known_.end() && known->second->start <= address) {
    const std::optional<V8Object> now = code_of(known->second->holder);
    if (now && identity_of(*now) == known->second->identity) return known->second;
    known_.erase(known);
  }
  const auto found = search_before(address);
  if (!found) return nullptr;
  const V8Layout& layout = heap_.layout();
  const auto& [holder, object] = *found;
  auto code = std::make_shared<V8Code>();
  code->start = object.field(layout.code_start);
  code->end = code->start + object.field<std::uint32_t>(layout.code_size);
  if (address < code->start || address >= code->end) return nullptr;
  code->holder = holder;
  code->identity = identity_of(object);

  const int kind = object.field<std::uint8_t>(layout.code_flags) & kV8CodeKindMask;
  if (kind == layout.regexp_kind) code->kind = V8Code::Kind::regexp;
  if (kind == layout.baseline_kind) {
    code->kind = V8Code::Kind::baseline;
    const V8Object data = heap_.object(object.field(layout.code_deoptimization));
    code->bytecode = data.type == layout.types.interpreter_data ? data.field(8) : data.pointer;
    code->bytecode_lengths =
        heap_.byte_array(object.field(layout.code_deoptimization + 8)).value_or("");
  } else if (kind > layout.baseline_kind) {  // Maglev and TurboFan.
    code->kind = V8Code::Kind::optimised;
    read_optimised(object, *code);
    if (!code->function) return code;  // The next sample tries again.
  }
  bytes_held_ += sizeof *code + code->bytecode_lengths.size();
  return known_[code->end] = code;
}

}  // namespace stackwire::runtimes
