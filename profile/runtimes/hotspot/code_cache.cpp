#include "profile/runtimes/hotspot/code_cache.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "profile/native/machine/pointer_authentication.h"

namespace stackwire::runtimes::hotspot {
namespace {

constexpr std::size_t kMaxKnownSites = 200'000;

CodeBlob::Kind kind_of_blob(std::string_view name) {
  if (name.ends_with("nmethod")) return CodeBlob::Kind::method;
  if (name == "Interpreter") return CodeBlob::Kind::interpreter;
  const bool dispatches =
      name == "vtable chunks" || name.ends_with("adapters") || name == "InlineCacheBuffer";
  return dispatches ? CodeBlob::Kind::dispatch : CodeBlob::Kind::stub;
}

}  // namespace

CodeCache::CodeCache(native::Arch arch, const JvmLayout& layout,
                     const native::ProcessMemory& memory, JavaMethods& methods)
    : layout_(layout), memory_(memory), methods_(methods) {
  constexpr std::uint64_t kMaxHeaps = 8;
  std::uint64_t bounds = 0;
  if (layout.only_heap) {
    heaps_.push_back(field(0, layout.only_heap));
    bounds = heaps_.front() + layout.heap_memory.offset;
  } else {
    const std::uint64_t list = field(0, layout.heaps);
    const std::uint64_t items = field(list, layout.array_items);
    for (std::uint64_t i = 0; i < std::min(field(list, layout.array_length), kMaxHeaps); ++i)
      heaps_.push_back(memory.value<std::uint64_t>(items + 8 * i).value_or(0));
  }
  range_ = {field(bounds, layout.cache_low), field(bounds, layout.cache_high)};
  address_mask_ = native::return_address_mask(arch, range_.end);
}

/// Each heap has a byte for each of its segments, which says how many segments back to look for
/// the start of its block. See `CodeHeap::find_block_for` in share/memory/heap.cpp.
std::uint64_t CodeCache::start_of_blob(std::uint64_t address) const {
  constexpr int kMostHops = 4096;
  constexpr std::uint8_t kFree = 0xFF;
  for (const std::uint64_t heap : heaps_) {
    const std::uint64_t low = field(heap + layout_.heap_memory.offset, layout_.space_low);
    if (address < low || address >= field(heap + layout_.heap_memory.offset, layout_.space_high))
      continue;
    const std::uint64_t shift = field(heap, layout_.segment_shift) % 64;
    const std::uint64_t map = field(heap + layout_.heap_segments.offset, layout_.space_low);
    std::uint64_t segment = (address - low) >> shift;
    for (int hop = 0; hop < kMostHops; ++hop) {
      const std::uint8_t back = memory_.value<std::uint8_t>(map + segment).value_or(kFree);
      if (back == 0) return low + (segment << shift) + layout_.block_bytes;
      if (back == kFree) break;
      segment -= back;
    }
  }
  return 0;
}

std::uint64_t CodeCache::code_of(std::uint64_t blob) const {
  return layout_.code_address ? field(blob, layout_.code_address)
                              : blob + field(blob, layout_.code_offset);
}

/// Returns the address from which the offsets of a method's debug information count.
std::uint64_t CodeCache::debug_info_of(std::uint64_t blob) const {
  return layout_.immutable_data ? field(blob, layout_.immutable_data) : blob;
}

/// Returns 0 for a blob that has been freed. Its header may stay intact while other code takes its
/// place.
std::uint64_t CodeCache::identity_of(const CodeBlob& blob) const {
  const std::uint64_t start = blob.range.start;
  if (field(start - layout_.block_bytes, layout_.block_used) == 0) return 0;
  return field(start, layout_.blob_name) +
         (blob.kind == CodeBlob::Kind::method ? field(start, layout_.compile_id) << 32U : 0);
}

std::optional<CodeBlob> CodeCache::read_blob(std::uint64_t address) const {
  constexpr std::uint64_t kMostFrameWords = 1U << 20U;
  const std::uint64_t start = start_of_blob(address);
  CodeBlob blob{.name = read_name(memory_, field(start, layout_.blob_name)),
                .range = {start, start + field(start, layout_.blob_size)}};
  if (blob.name.empty() || address < start || address >= blob.range.end) return std::nullopt;
  blob.kind = kind_of_blob(blob.name);
  blob.entry = code_of(start);
  // The offset is -1 where the frame is never complete.
  const auto complete = static_cast<std::int16_t>(field(start, layout_.frame_complete));
  blob.frame_complete = blob.entry + std::max<std::int16_t>(complete, 0);
  if (blob.kind == CodeBlob::Kind::method) {
    blob.entry = layout_.entry_address ? field(start, layout_.entry_address)
                                       : blob.entry + field(start, layout_.entry_offset);
  }
  const std::uint64_t words = field(start, layout_.frame_words);
  blob.frame_bytes = words < kMostFrameWords ? static_cast<std::uint32_t>(8 * words) : 0;
  return blob;
}

CodeCache::KnownBlob* CodeCache::blob_at(std::uint64_t address, std::uint64_t epoch) {
  if (const auto found = blobs_.upper_bound(address);
      found != blobs_.end() && found->second.blob->range.start <= address) {
    KnownBlob& known = found->second;
    // A compiler's buffer is a stub too, and is freed at any moment.
    const bool is_lasting =
        known.blob->kind != CodeBlob::Kind::stub || known.blob->has_stub_routines();
    if (std::exchange(known.epoch, epoch) == epoch && is_lasting) return &known;
    if (identity_of(*known.blob) == known.identity || has_ended(layout_, memory_)) return &known;
    blobs_.erase(found);
  }
  std::optional<CodeBlob> blob = read_blob(address);
  const std::uint64_t identity = blob ? identity_of(*blob) : 0;
  if (identity == 0) return nullptr;
  const auto [start, end] = blob->range;
  for (auto other = blobs_.upper_bound(start);
       other != blobs_.end() && other->second.blob->range.start < end;)
    other = blobs_.erase(other);
  return &(blobs_[end] = {std::make_shared<const CodeBlob>(std::move(*blob)), identity, epoch});
}

/// A `PcDesc` describes the code that ends at its offset. Returns the offset of its scope, or 0.
std::uint64_t CodeCache::scope_at(std::uint64_t blob, std::uint64_t address) const {
  const std::uint64_t base = debug_info_of(blob);
  const std::uint64_t first = base + field(blob, layout_.places_offset);
  const std::uint64_t end = base + field(blob, layout_.places_end);
  if (end <= first || layout_.place_bytes == 0) return 0;
  const auto offset = static_cast<std::int64_t>(address - code_of(blob));
  const auto indexes = std::views::iota(
      std::uint32_t{0}, static_cast<std::uint32_t>((end - first) / layout_.place_bytes));
  const auto place_of = [&](std::uint32_t index) { return first + index * layout_.place_bytes; };
  const auto after = std::ranges::partition_point(indexes, [&](std::uint32_t index) {
    return static_cast<std::int32_t>(field(place_of(index), layout_.place_offset)) <= offset;
  });
  return after == indexes.end() ? 0 : field(place_of(*after), layout_.place_scope);
}

/// A scope is where its caller's scope is, an index into the blob's methods, and a bytecode index
/// plus one. See share/code/scopeDesc.cpp.
JitCalls CodeCache::calls_in_method(KnownBlob& known, std::uint64_t address, std::uint64_t epoch) {
  const std::uint64_t blob = known.blob->range.start;
  const std::uint64_t scopes = layout_.scopes_address
                                   ? field(blob, layout_.scopes_address)
                                   : debug_info_of(blob) + field(blob, layout_.scopes_offset);
  const std::uint64_t methods =
      layout_.mutable_data
          ? field(blob, layout_.mutable_data) + field(blob, layout_.relocation_bytes)
          : blob + field(blob, layout_.methods_offset) +
                (layout_.immutable_data ? field(blob, layout_.data_offset) : 0);
  JitCalls calls;
  // The return address of a frame that was deoptimised points among the stubs, which have no
  // scopes.
  std::uint64_t scope =
      address < blob + field(blob, layout_.stub_offset) ? scope_at(blob, address) : 0;
  while (scope != 0) {
    const std::string coded = memory_.bytes(scopes + scope, 15).value_or("");
    std::string_view rest = coded;
    scope = take_unsigned5(rest, layout_.version).value_or(0);
    const std::uint64_t index = take_unsigned5(rest, layout_.version).value_or(0);
    const std::uint32_t bytecode_index =
        std::max(take_unsigned5(rest, layout_.version).value_or(0), 1U) - 1;
    std::shared_ptr<const JavaMethod>& method = known.methods[index];
    if (method == nullptr)
      method =
          methods_.at(memory_.value<std::uint64_t>(methods + 8 * (index - 1)).value_or(0), epoch);
    if (index == 0 || method == nullptr || calls.size() == kMaxInliningDepth) return unread_calls();
    calls.push_back(method->call_at(bytecode_index));
  }
  if (!calls.empty()) return calls;
  const auto method = methods_.at(field(blob, layout_.method), epoch);
  if (method == nullptr) return unread_calls();
  // A return barrier takes the place of this frame, so showing it would split a virtual thread's
  // call tree in two.
  if (method->function->name == "jdk.internal.vm.Continuation.enterSpecial") return {};
  return {{method->function}};
}

std::shared_ptr<const CodeSite> CodeCache::site_at(std::uint64_t address, std::uint64_t epoch) {
  if (site_count_ >= kMaxKnownSites) {
    blobs_.clear();
    site_count_ = 0;
  }
  KnownBlob* known = contains(address) ? blob_at(address, epoch) : nullptr;
  if (known == nullptr) return nullptr;
  const CodeBlob& blob = *known->blob;
  const bool is_method = blob.kind == CodeBlob::Kind::method;
  std::shared_ptr<const CodeSite>& site =
      known->sites[is_method || blob.has_stub_routines() ? address : 0];
  if (site) return site;
  ++site_count_;
  JitCalls calls;
  if (is_method) calls = calls_in_method(*known, address, epoch);
  if (blob.kind == CodeBlob::Kind::stub) {
    const std::string name = blob.has_stub_routines() ? stub_names_.name_at(address, range_) : "";
    calls = {{std::make_shared<const Function>(Function{.kind = FunctionKind::native,
                                                        .name = name.empty() ? blob.name : name,
                                                        .library = "[jit]"})}};
  }
  return site = std::make_shared<const CodeSite>(CodeSite{known->blob, std::move(calls)});
}

}  // namespace stackwire::runtimes::hotspot
