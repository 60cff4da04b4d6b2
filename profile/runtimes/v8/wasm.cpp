#include "profile/runtimes/v8/wasm.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace stackwire::runtimes {
namespace {

/// How much of each object is searched, in words.
constexpr std::size_t kWasmManagerWords = 32;
constexpr std::size_t kWasmModuleWords = 96;
constexpr std::size_t kWasmCodeInts = 40;
/// V8 allows a module a million functions, and has two tiers.
constexpr std::uint64_t kMaxWasmCodes = 2'000'000;

using WasmWords = std::vector<std::uint64_t>;

/// Returns fewer than `count` words if the mapping ends.
WasmWords words_at(const native::ProcessMemory& memory, std::uint64_t address, std::size_t count) {
  WasmWords words(count);
  const native::ProcessMemory::Part part{address,
                                         {reinterpret_cast<char*>(words.data()), 8 * count}};
  words.resize(memory.read({&part, 1}) / 8);
  return words;
}

bool may_be_cpp_object(std::uint64_t word) {
  return word % 8 == 0 && word >> 16 != 0 && word >> 48 == 0;
}

/// A node of a `std::map` whose keys are addresses, as libstdc++ lays it out.
struct AddressMapNode {
  std::uint64_t colour = 0, parent = 0, left = 0, right = 0;
  std::uint64_t key = 0;
  std::array<std::uint64_t, 2> value{};
};

/// For each `std::map` in an object, returns the node with the greatest key up to `address`. A map
/// is known by its root, whose parent is the map's own header.
std::vector<AddressMapNode> nodes_up_to(const native::ProcessMemory& memory, std::uint64_t object,
                                        const WasmWords& words, std::uint64_t address) {
  constexpr int kDeepestTree = 64;
  std::vector<AddressMapNode> found;
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (!may_be_cpp_object(words[i])) continue;
    std::optional<AddressMapNode> node = memory.value<AddressMapNode>(words[i]);
    if (!node || node->parent != object + 8 * (i - 1)) continue;
    std::optional<AddressMapNode> best;
    for (int depth = 0; node && depth < kDeepestTree; ++depth) {
      if (node->key <= address) best = node;
      node = memory.value<AddressMapNode>(node->key <= address ? node->right : node->left);
    }
    if (best) found.push_back(*best);
  }
  return found;
}

struct WasmCodeHead {
  std::uint64_t module = 0;
  std::uint64_t start = 0;
};

}  // namespace

void V8Wasm::forget() {
  modules_.clear();
  bytes_held_ = 0;
}

std::optional<V8Wasm::Region> V8Wasm::region_at(std::uint64_t address) const {
  const native::ProcessMemory& memory = heap_.memory();
  const auto manager = memory.value<std::uint64_t>(heap_.layout().wasm_code_manager).value_or(0);
  // Its `lookup_map_` has the end and the module of each region of code.
  for (const AddressMapNode& region :
       nodes_up_to(memory, manager, words_at(memory, manager, kWasmManagerWords), address)) {
    if (address < region.value[0]) return Region{region.key, region.value[1]};
  }
  return std::nullopt;
}

std::uint64_t V8Wasm::code_before(std::uint64_t module, Module& known, std::uint64_t address) {
  const native::ProcessMemory& memory = heap_.memory();
  const auto start_of = [&](std::uint64_t code) {
    const WasmCodeHead head = memory.value<WasmCodeHead>(code).value_or(WasmCodeHead{});
    return head.module == module ? head.start : 0;
  };
  // The first instruction, and the object.
  std::pair<std::uint64_t, std::uint64_t> best;
  const auto offer = [&](std::uint64_t start, std::uint64_t code) {
    if (start != 0 && start <= address) best = std::max(best, {start, code});
  };
  const WasmWords words = words_at(memory, module, kWasmModuleWords);
  for (const AddressMapNode& node : nodes_up_to(memory, module, words, address))
    offer(start_of(node.value[0]), node.value[0]);

  // New code waits in a vector, until V8 itself has to look up an address.
  for (std::size_t i = 0; i + 2 < words.size(); ++i) {
    const std::uint64_t count = (words[i + 1] - words[i]) / 8;
    if (!may_be_cpp_object(words[i]) || count == 0 || count > kMaxWasmCodes ||
        words[i + 2] - words[i + 1] > 8 * kMaxWasmCodes ||
        start_of(memory.value<std::uint64_t>(words[i]).value_or(0)) == 0) {
      continue;
    }
    for (const std::uint64_t code : words_at(memory, words[i], count)) {
      const auto [start, added] = known.starts.try_emplace(code);
      if (added) start->second = start_of(code);
      if (added) bytes_held_ += 2 * sizeof *start;
      offer(start->second, code);
    }
    i += 2;
  }
  return best.second;
}

bool V8Wasm::find_code_fields(const Region& region, Module& known) {
  // The first code of a region is a jump table. Its index is -1, and the next field is the place of
  // its constant pool, which is its size. Newer versions round the size up to a cache line.
  const std::uint64_t first = code_before(region.module, known, region.start);
  const auto fields = heap_.memory().value<std::array<std::int32_t, kWasmCodeInts>>(first);
  if (!fields) return false;
  constexpr std::size_t kAfterHead = sizeof(WasmCodeHead) / 4;
  for (std::size_t index = kAfterHead; index + 1 < fields->size(); ++index) {
    const std::int32_t size = (*fields)[index + 1];
    if ((*fields)[index] != -1 || size <= 0) continue;
    const auto is_size = [size](std::int32_t field) { return field >= size && field - size < 64; };
    const auto* same = std::find_if(fields->begin() + kAfterHead, fields->begin() + index, is_size);
    if (same == fields->begin() + index) continue;
    known.size_field = same - fields->begin();
    known.index_field = index;
    return true;
  }
  return false;
}

bool V8Wasm::find_names(std::uint64_t module, Module& known) {
  // `wire_bytes_` points to the address and the size of the module as it was loaded.
  for (const std::uint64_t word : words_at(heap_.memory(), module, kWasmModuleWords)) {
    if (!may_be_cpp_object(word)) continue;
    const auto bytes = heap_.memory().value<decltype(known.bytes)>(word);
    auto names = bytes ? read_wasm_names(heap_.memory(), (*bytes)[0], (*bytes)[1]) : std::nullopt;
    if (!names) continue;
    known.bytes_holder = word;
    known.bytes = *bytes;
    known.names = std::move(*names);
    for (const auto& entry : known.names) bytes_held_ += 2 * sizeof entry + entry.second.size();
    return true;
  }
  return false;
}

V8Wasm::Module* V8Wasm::known_module(const Region& region) {
  Module& known = modules_[region.module];
  if (heap_.memory().value<decltype(known.bytes)>(known.bytes_holder) == known.bytes) return &known;
  known = {};
  bytes_held_ += sizeof known;
  return find_code_fields(region, known) && find_names(region.module, known) ? &known : nullptr;
}

std::optional<Function> V8Wasm::function_at(std::uint64_t address) {
  const std::optional<Region> region = region_at(address);
  Module* known = region ? known_module(*region) : nullptr;
  if (known == nullptr) return std::nullopt;
  const std::uint64_t code = code_before(region->module, *known, address);
  const auto head = heap_.memory().value<WasmCodeHead>(code);
  const auto fields = heap_.memory().value<std::array<std::int32_t, kWasmCodeInts>>(code);
  if (!head || !fields || head->module != region->module ||
      std::cmp_greater_equal(address - head->start, fields->at(known->size_field))) {
    known->starts.clear();  // An object may have been freed, and its place given to other code.
    return std::nullopt;
  }
  const std::int32_t index = fields->at(known->index_field);
  if (index < 0) return std::nullopt;
  const auto named = known->names.find(index);
  return Function{.kind = FunctionKind::wasm,
                  .name = named != known->names.end() ? named->second
                                                      : fmt::format("wasm-function[{}]", index)};
}

}  // namespace stackwire::runtimes
