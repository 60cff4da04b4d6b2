#pragma once

#include <memory>

#include "profile/native/unwind/rule.h"
#include "profile/runtimes/v8/code.h"
#include "profile/runtimes/v8/wasm.h"

namespace stackwire::runtimes {

using SharedCalls = std::shared_ptr<const JitCalls>;

/// Tells which functions the frames in a copy of a stack run. All of V8's code keeps a chain of
/// frame pointers. Below a frame's pointer is either the number of its type, or the context and the
/// closure of a JavaScript function: src/execution/frame-constants.h.
class V8Frames {
 public:
  V8Frames(V8Layout layout, const native::LoadedBinary& binary,
           std::shared_ptr<const native::ProcessMemory> memory);

  /// Returns the calls of a frame that is executing the instruction at `address`. Returns null for
  /// V8's own machinery, and for what is no frame of V8's at all.
  SharedCalls calls_of(const native::StackCopy& stack, std::uint64_t frame, std::uint64_t address);
  /// Returns the calls of the code that a sample interrupted, which may not have a frame of its
  /// own. The result then has the caller's calls too, as the frame pointer skips those.
  std::vector<SharedCalls> innermost_calls(const native::StackCopy& stack,
                                           const native::Registers& registers);

  /// Returns an address inside the call that returns to `return_address`, which may be signed.
  [[nodiscard]] std::uint64_t call_before(std::uint64_t return_address,
                                          const native::StackCopy& stack) const;

  /// Clears the caches if they have grown too large. It is called once for each sample.
  void trim();

 private:
  /// The words of a JavaScript frame. The last three mean something only in some tiers.
  struct Slots {
    std::uint64_t closure = 0;
    std::uint64_t bytecode = 0;
    std::uint64_t bytecode_offset = 0;
    std::uint64_t feedback = 0;
  };
  using Key = std::array<std::uint64_t, 3>;

  static std::optional<Slots> slots_of(const native::StackCopy& stack, std::uint64_t frame);
  [[nodiscard]] bool is_in_file(std::uint64_t address) const;
  std::shared_ptr<const V8Code> code_at(std::uint64_t address);
  SharedCalls typed_calls(const native::StackCopy& stack, std::uint64_t frame,
                          std::uint64_t address);
  SharedCalls wasm_calls(const native::StackCopy& stack, std::uint64_t frame,
                         std::uint64_t address);
  SharedCalls compiled_calls(const V8Code& code, const Slots& slots, std::uint64_t address);
  SharedCalls uncompiled_calls(const Slots& slots);
  SharedCalls script_calls(const Slots& slots, std::uint64_t address);
  [[nodiscard]] std::optional<std::uint64_t> frameless_return_address(const V8Code& code,
                                                                      std::uint64_t address,
                                                                      const V8Sample& sample) const;
  std::optional<std::uint64_t> caller_of_builtin(const V8Sample& sample, const Slots& slots);
  [[nodiscard]] bool follows_call(std::uint64_t return_address) const;

  V8Heap heap_;
  V8Functions functions_{heap_};
  V8CodeSpace code_space_{heap_, functions_};
  V8Wasm wasm_{heap_};
  std::function<std::vector<native::AddressRange>()> list_code_in_files_;
  std::vector<native::AddressRange> code_in_files_;
  /// Addresses at which a search found no code.
  boost::unordered_flat_map<std::uint64_t, std::uint64_t> misses_;
  std::uint64_t samples_ = 0;
  std::uint64_t next_listing_ = 0;
  /// A frame that has the same closure at the same place as an earlier one runs the same function,
  /// so most frames need no reading. The key is the closure, and either the address in compiled
  /// code or the bytecode and the offset in it.
  boost::unordered_flat_map<Key, SharedCalls> seen_;
};

}  // namespace stackwire::runtimes
