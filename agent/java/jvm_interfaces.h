#pragma once

#include <array>
#include <cstdint>

/// The few functions of JNI and JVMTI that the agent calls. Their specifications fix each one's
/// place in a table, so stackwire builds without a JDK.
/// https://docs.oracle.com/en/java/javase/21/docs/specs/jni/functions.html
/// https://docs.oracle.com/en/java/javase/21/docs/specs/jvmti.html
namespace stackwire::java_agent {

using Object = struct OpaqueObject*;
using Method = struct OpaqueMethod*;

/// What a `JavaVM*`, a `JNIEnv*` and a `jvmtiEnv*` point to.
class FunctionTable {
 protected:
  template <class Result, class... Arguments>
  Result call(int index, Arguments... arguments) {
    return reinterpret_cast<Result (*)(void*, Arguments...)>(functions_[index])(this, arguments...);
  }

 private:
  void** functions_;
};

struct JavaVm : FunctionTable {
  /// Returns null if the JVM does not have this version of the interface.
  template <class Interface>
  Interface* get_env() {
    Interface* found = nullptr;
    return call<int>(6, &found, Interface::kVersion) == 0 ? found : nullptr;
  }
};

struct Jni : FunctionTable {
  static constexpr int kVersion = 0x10008;

  Object find_class(const char* name) { return call<Object>(6, name); }
  void clear_exception() { call<void>(17); }
  Object new_global_reference(Object object) { return call<Object>(21, object); }
  void delete_local_reference(Object object) { call<void>(23, object); }
  bool is_same(Object a, Object b) { return call<std::uint8_t>(24, a, b) != 0; }
  Object new_object(Object type, Method constructor, Object argument) {
    return call<Object>(30, type, constructor, &argument);
  }
  Method method(Object type, const char* name, const char* signature) {
    return call<Method>(33, type, name, signature);
  }
  void call_void(Object object, Method called, Object argument) {
    call<void>(63, object, called, &argument);
  }
  Method static_method(Object type, const char* name, const char* signature) {
    return call<Method>(113, type, name, signature);
  }
  Object call_static(Object type, Method called) {
    return call<Object>(116, type, called, nullptr);
  }
  Object new_string(const char* text) { return call<Object>(167, text); }
  Object new_weak_reference(Object object) { return call<Object>(226, object); }
  void delete_weak_reference(Object object) { call<void>(227, object); }
  bool has_exception() { return call<std::uint8_t>(228) != 0; }
};

/// The JVMTI functions. The specification numbers them from 1.
struct Jvmti : FunctionTable {
  static constexpr int kVersion = 0x30010200;

  enum class Event : std::uint8_t {
    vm_init = 50,
    thread_start = 52,
    collection_start = 81,
    collection_finish = 82,
    sampled_allocation = 86,
  };
  /// The callbacks, indexed by event number, starting at `vm_init`.
  using Callbacks = std::array<void*, 37>;

  /// The capabilities for source file names, line numbers, GC events and allocation sampling.
  static constexpr std::array<std::uint64_t, 2> kCapabilities = {1ULL << 11 | 1ULL << 12 |
                                                                 1ULL << 31 | 1ULL << 43};

  /// A frame has a method and a bytecode index.
  struct Frame {
    Method method;
    std::int64_t index;
  };
  struct LineStart {
    std::int64_t index;
    std::int32_t line;
  };

  void enable(Event event, bool is_on) {
    call<int>(1, is_on ? 1 : 0, static_cast<int>(event), nullptr);
  }
  bool run_agent_thread(Object thread, void (*run)(Jvmti*, Jni*, void*)) {
    constexpr int kNormalPriority = 5;
    return call<int>(11, thread, run, nullptr, kNormalPriority) == 0;
  }
  void deallocate(void* memory) { call<int>(46, memory); }
  void get_class_signature(Object type, char** text) { call<int>(47, type, text, nullptr); }
  void get_source_file_name(Object type, char** text) { call<int>(49, type, text); }
  void get_method_name(Method method, char** text) {
    call<int>(63, method, text, nullptr, nullptr);
  }
  void get_declaring_class(Method method, Object* type) { call<int>(64, method, type); }
  void get_line_table(Method method, int* count, LineStart** table) {
    call<int>(69, method, count, table);
  }
  /// Returns how many frames of the current thread it has written, innermost first.
  int get_stack_trace(Frame* frames, int most) {
    int count = 0;
    return call<int>(103, nullptr, 0, most, frames, &count) == 0 ? count : 0;
  }
  void force_collection() { call<int>(107); }
  void set_callbacks(const Callbacks& callbacks) {
    call<int>(121, callbacks.data(), static_cast<int>(sizeof callbacks));
  }
  /// Reads the capabilities back after adding them, because an older JVM ignores unknown ones.
  bool add_capabilities() {
    std::array<std::uint64_t, 2> held{};
    return call<int>(141, kCapabilities.data()) == 0 && call<int>(88, held.data()) == 0 &&
           (held[0] & kCapabilities[0]) == kCapabilities[0];
  }
  void relinquish_capabilities() { call<int>(142, kCapabilities.data()); }
  void set_sampling_interval(int bytes) { call<int>(155, bytes); }
};

}  // namespace stackwire::java_agent
