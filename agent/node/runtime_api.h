#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

/// The few public functions of Node.js and V8 that the agent calls. They are looked up by name, so
/// one build serves every version and needs none of their headers.
namespace stackwire::node_agent {

/// The versions of Node.js whose `v8::AllocationProfile` is known to be laid out as below.
inline constexpr std::uint32_t kOldestVersion = 18;
inline constexpr std::uint32_t kNewestVersion = 26;

using Isolate = struct OpaqueIsolate*;
using HeapProfiler = struct OpaqueHeapProfiler*;
using Environment = struct OpaqueEnvironment*;
using ApiEnvironment = struct OpaqueApiEnvironment*;
/// A `v8::Local` and a `napi_value` have the same bits.
using Value = struct OpaqueValue*;

/// A `std::vector` of the runtime's own C++ library.
template <class Item>
struct ForeignVector {
  [[nodiscard]] std::span<const Item> items() const { return {first, last}; }

  const Item* first;
  const Item* last;
  const Item* end_of_room;
};

/// `v8::AllocationProfile` of include/v8-profiler.h.
class AllocationProfile {
 public:
  /// V8's node has one more member at the end, which is not needed here.
  struct Node {
    Value name;
    Value script_name;
    int script_id;
    int start_position;
    int line;
    int column;
    std::uint32_t id;
    ForeignVector<const Node*> children;
  };
  /// V8 14 has added a flag at the end.
  struct Sample {
    std::uint32_t node_id;
    std::size_t size;
    unsigned count;
    /// The sample's number, counted from 1. Samples that have been collected are counted too.
    std::uint64_t ordinal;
  };

  virtual const Node* root() = 0;
  virtual const ForeignVector<char>& samples() = 0;
  virtual ~AllocationProfile() = default;
};

class RuntimeApi {
  bool lacks_function_ = false;

  template <class Function>
  Function* find(const char* name) {
    void* found = dlsym(RTLD_DEFAULT, name);
    lacks_function_ |= found == nullptr;
    return reinterpret_cast<Function*>(found);
  }

 public:
  using Task = void(void*);
  using OnCollection = void(Isolate, int type, int flags);

  [[nodiscard]] bool is_complete() const { return !lacks_function_; }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and a type.
#define STACKWIRE_FIND(name, symbol, ...) \
  std::add_pointer_t<__VA_ARGS__> name = find<__VA_ARGS__>(symbol)
  // NOLINTEND(bugprone-macro-parentheses)
  STACKWIRE_FIND(current_isolate, "_ZN2v87Isolate10GetCurrentEv", Isolate());
  STACKWIRE_FIND(current_context, "_ZN2v87Isolate17GetCurrentContextEv", Value(Isolate));
  STACKWIRE_FIND(heap_profiler, "_ZN2v87Isolate15GetHeapProfilerEv", HeapProfiler(Isolate));
  STACKWIRE_FIND(collect_all, "_ZN2v87Isolate21LowMemoryNotificationEv", void(Isolate));
  STACKWIRE_FIND(
      add_prologue,
      "_ZN2v87Isolate21AddGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEES2_",
      void(Isolate, OnCollection*, int types));
  STACKWIRE_FIND(
      remove_prologue,
      "_ZN2v87Isolate24RemoveGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEE",
      void(Isolate, OnCollection*));
  STACKWIRE_FIND(start_sampling,
                 "_ZN2v812HeapProfiler25StartSamplingHeapProfilerEmiNS0_13SamplingFlagsE",
                 bool(HeapProfiler, std::uint64_t interval, int depth, int flags));
  STACKWIRE_FIND(stop_sampling, "_ZN2v812HeapProfiler24StopSamplingHeapProfilerEv",
                 void(HeapProfiler));
  STACKWIRE_FIND(get_profile, "_ZN2v812HeapProfiler20GetAllocationProfileEv",
                 AllocationProfile*(HeapProfiler));
  STACKWIRE_FIND(environment_of, "_ZN4node21GetCurrentEnvironmentEN2v85LocalINS0_7ContextEEE",
                 Environment(Value context));
  STACKWIRE_FIND(request_interrupt, "_ZN4node16RequestInterruptEPNS_11EnvironmentEPFvPvES2_",
                 void(Environment, Task*, void*));
  STACKWIRE_FIND(at_exit, "_ZN4node6AtExitEPNS_11EnvironmentEPFvPvES2_",
                 void(Environment, Task*, void*));
  STACKWIRE_FIND(at_cleanup, "napi_add_env_cleanup_hook", int(ApiEnvironment, Task*, void*));
  /// The version struct starts with the major number.
  STACKWIRE_FIND(get_version, "napi_get_node_version", int(ApiEnvironment, const std::uint32_t**));
  STACKWIRE_FIND(open_scope, "napi_open_handle_scope", int(ApiEnvironment, void**));
  STACKWIRE_FIND(close_scope, "napi_close_handle_scope", int(ApiEnvironment, void*));
  STACKWIRE_FIND(get_text, "napi_get_value_string_utf8",
                 int(ApiEnvironment, Value, char*, std::size_t room, std::size_t* length));
#undef STACKWIRE_FIND
};

inline const RuntimeApi& api() {
  static const RuntimeApi functions;
  return functions;
}

}  // namespace stackwire::node_agent
