#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "profile/model/function.h"
#include "profile/runtimes/v8/heap.h"
#include "profile/runtimes/v8/wasm_names.h"

namespace stackwire::runtimes {

/// Finds the WebAssembly function that holds an address. That code lies outside V8's heap, in C++
/// objects whose layout V8 does not publish (src/wasm/wasm-code-manager.h). So each member is found
/// by what it points to: a `WasmCode` starts with its `NativeModule` and its first instruction.
class V8Wasm {
 public:
  explicit V8Wasm(const V8Heap& heap) : heap_(heap) {}

  /// Returns nothing if the address is in no function of a module, or in code that has been freed.
  std::optional<Function> function_at(std::uint64_t address);

  /// Returns the approximate size of the cache.
  [[nodiscard]] std::size_t bytes_held() const { return bytes_held_; }
  void forget();

 private:
  struct Module {
    /// Where a `WasmCode` has the size of its instructions, and the index of its function.
    std::size_t size_field = 0;
    std::size_t index_field = 0;
    /// Where the module's own bytes are known from. A module that takes the place of an earlier one
    /// has them elsewhere.
    std::uint64_t bytes_holder = 0;
    std::array<std::uint64_t, 2> bytes{};
    WasmNames names;
    /// The first instruction of each `WasmCode` that has been seen in the list of new code.
    boost::unordered_flat_map<std::uint64_t, std::uint64_t> starts;
  };

  struct Region {
    std::uint64_t start = 0;
    std::uint64_t module = 0;
  };

  [[nodiscard]] std::optional<Region> region_at(std::uint64_t address) const;
  /// Returns the `WasmCode` that starts last at or before `address`, or 0.
  std::uint64_t code_before(std::uint64_t module, Module& known, std::uint64_t address);
  /// Returns null if its fields are not found.
  Module* known_module(const Region& region);
  bool find_code_fields(const Region& region, Module& known);
  bool find_names(std::uint64_t module, Module& known);

  const V8Heap& heap_;
  std::map<std::uint64_t, Module> modules_;
  std::size_t bytes_held_ = 0;
};

}  // namespace stackwire::runtimes
