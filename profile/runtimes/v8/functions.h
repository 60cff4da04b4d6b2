#pragma once

#include <map>
#include <memory>

#include "profile/runtimes/jit/script_frames.h"
#include "profile/runtimes/v8/heap.h"
#include "profile/runtimes/v8/positions.h"

namespace stackwire::runtimes {

struct V8Script {
  std::string url;
  /// It is empty if the source could not be read.
  std::optional<std::vector<std::int32_t>> line_starts;
  /// Where the script starts in its file.
  std::int32_t first_line = 0;
  std::int32_t first_column = 0;
};

/// What all closures of a function share in every tier: V8's SharedFunctionInfo.
struct V8Function {
  std::shared_ptr<const Function> function;
  /// Null for a built-in function, and for one that the embedder wrote in C++.
  std::shared_ptr<const V8Script> script;

  /// Returns a call that has reached this offset in the script.
  [[nodiscard]] JitCall call_at(std::int32_t offset) const;
};

/// A function as the interpreter and baseline code run it.
struct V8Bytecode {
  V8Function function;
  V8PositionTable positions;
  /// The words of its header that tell it from other bytecode at the same address.
  std::array<std::uint64_t, 4> identity{};

  [[nodiscard]] JitCall call_at(std::int64_t bytecode_offset) const {
    return function.call_at(positions.at(bytecode_offset).offset());
  }
};

/// Names functions, and remembers what it has read for as long as it stays true.
class V8Functions {
 public:
  explicit V8Functions(V8Heap& heap) : heap_(heap) {}

  /// Returns nothing unless the pointer leads to a SharedFunctionInfo.
  std::optional<V8Function> of_shared_info(std::uint64_t pointer);
  /// Returns nothing unless the pointer leads to a JSFunction.
  std::optional<V8Function> of_closure(std::uint64_t pointer);
  /// Bytecode does not point to its function, so `leads` has the closure and the other words of the
  /// frame that might. Each counts only if its function has this bytecode. Returns null if none
  /// has.
  std::shared_ptr<const V8Bytecode> of_bytecode(const V8Object& bytecode,
                                                std::span<const std::uint64_t> leads);

  /// Returns the approximate size of the cache.
  [[nodiscard]] std::size_t bytes_held() const { return bytes_held_; }
  void forget();

 private:
  bool has_bytecode(const V8Object& shared_info, std::uint64_t bytecode);
  std::uint64_t owner_of(std::uint64_t bytecode, std::uint64_t lead);
  V8Object script_of(const V8Object& shared_info);
  std::shared_ptr<const V8Script> read_script(const V8Object& script);
  /// Returns the name, and the offset in the script at which the function starts.
  std::optional<std::pair<std::string, std::int32_t>> read_scope(const V8Object& scope);

  V8Heap& heap_;
  /// The key is the address and V8's id, because an address may be reused.
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::shared_ptr<const V8Script>> scripts_;
  /// The key is a function's address, the address of its name or scope, and its script.
  std::map<std::tuple<std::uint64_t, std::uint64_t, const V8Script*>, V8Function> functions_;
  boost::unordered_flat_map<std::uint64_t, std::shared_ptr<const V8Bytecode>> bytecodes_;
  std::size_t bytes_held_ = 0;
};

}  // namespace stackwire::runtimes
