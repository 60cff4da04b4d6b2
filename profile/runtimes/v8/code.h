#pragma once

#include <map>
#include <memory>

#include "profile/runtimes/v8/functions.h"

namespace stackwire::runtimes {

/// Machine code that V8 has compiled into its heap.
struct V8Code {
  enum class Kind : std::uint8_t { baseline, optimised, regexp, other };
  /// An inlined call, with the function that is called and the position of the call.
  struct Inlining {
    std::optional<V8Function> function;
    V8Position call;
  };

  Kind kind = Kind::other;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  /// The pointer to the object that holds the instructions, and the first words of that and of its
  /// Code object. They tell it from other code at the same address.
  std::uint64_t holder = 0;
  std::array<std::uint64_t, 3> identity{};

  /// Only baseline code has these fields.
  std::uint64_t bytecode = 0;
  std::string bytecode_lengths;

  /// Only optimised code has these fields.
  std::optional<V8Function> function;
  V8PositionTable positions;
  std::vector<Inlining> inlinings;

  /// The calls that optimised code is in at an address.
  [[nodiscard]] JitCalls calls_at(std::uint64_t address) const;
};

/// Finds compiled code by an address inside it. A closure does not lead there: it may have moved,
/// or have got other code since, and code that replaced a running loop was never attached to it.
class V8CodeSpace {
 public:
  V8CodeSpace(V8Heap& heap, V8Functions& functions) : heap_(heap), functions_(functions) {}

  /// Returns null if the address is in no code of the heap.
  std::shared_ptr<const V8Code> find(std::uint64_t address);

  /// Returns the approximate size of the cache.
  [[nodiscard]] std::size_t bytes_held() const { return bytes_held_; }
  void forget();

 private:
  /// Returns the Code object of the instructions that `holder` points to.
  std::optional<V8Object> code_of(std::uint64_t holder);
  std::optional<std::pair<std::uint64_t, V8Object>> search_before(std::uint64_t address);
  [[nodiscard]] std::array<std::uint64_t, 3> identity_of(const V8Object& code) const;
  void read_optimised(const V8Object& object, V8Code& code);

  V8Heap& heap_;
  V8Functions& functions_;
  /// The code that has been found, by its end address.
  std::map<std::uint64_t, std::shared_ptr<const V8Code>> known_;
  /// The one map of all objects that hold instructions, once it has been seen.
  std::uint64_t holder_map_ = 0;
  std::size_t bytes_held_ = 0;
};

}  // namespace stackwire::runtimes
