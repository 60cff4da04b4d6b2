// A JVMTI agent that reports sampled allocations, and keeps a weak reference to each to learn when
// it is collected. When stackwire goes away, it switches everything off and can be attached again.
#include <sys/syscall.h>
#include <unistd.h>

#include <map>
#include <vector>

#include "agent/java/jvm_interfaces.h"
#include "agent/managed_heap/channel.h"

namespace stackwire::java_agent {
namespace {

using namespace managed_heap;
using Event = Jvmti::Event;

constexpr int kMaxDepth = 1024;
constexpr std::array kSamplingEvents = {Event::thread_start, Event::collection_start,
                                        Event::collection_finish, Event::sampled_allocation};

struct HeldSample {
  std::uint64_t id;
  Object weak;
};

struct Agent {
  Jvmti* jvmti = nullptr;
  std::string address;
  Channel channel;
  std::atomic<bool> is_sampling = false;
  /// An empty thread that the JVM starts as a shutdown hook. Every garbage collector still works at
  /// that point, which is no longer true at `VMDeath`.
  Object exit_hook = nullptr;
  /// The start time of the first GC pause since `canary` was created, or 0.
  std::atomic<std::int64_t> first_pause = 0;

  /// Guards the members below. Nothing may be allocated on the Java heap while it is held.
  std::mutex mutex;
  std::map<std::pair<Method, std::int64_t>, std::uint32_t> frame_ids;
  std::vector<HeldSample> held;
  std::uint64_t last_id = 0;
  /// A weak reference to an unreachable object. Not every GC pause frees objects, so this shows
  /// when one has.
  Object canary = nullptr;
};

/// The agent is never destroyed, because daemon threads allocate until the process ends.
Agent& agent() {
  static auto* const instance = new Agent;
  return *instance;
}

/// Calls a JVMTI function that returns an allocated string.
template <class Subject>
std::string text_of(void (Jvmti::*get)(Subject, char**), Subject subject) {
  char* text = nullptr;
  (agent().jvmti->*get)(subject, &text);
  if (text == nullptr) return {};
  std::string copy = text;
  agent().jvmti->deallocate(text);
  return copy;
}

Message position_of(const Jvmti::Frame& frame) {
  int count = 0;
  Jvmti::LineStart* table = nullptr;
  agent().jvmti->get_line_table(frame.method, &count, &table);
  if (table == nullptr) return {};
  Message position;
  std::int64_t nearest = -1;
  for (const auto [index, number] : std::span(table, count)) {
    const auto line = static_cast<std::uint32_t>(number);
    if (position.first_line == 0 || line < position.first_line) position.first_line = line;
    if (index > frame.index || index <= nearest) continue;
    nearest = index;
    position.line = line;
  }
  agent().jvmti->deallocate(table);
  return position;
}

std::uint32_t id_of(Jni* jni, const Jvmti::Frame& frame) {
  Agent& self = agent();
  const std::pair key(frame.method, frame.index);
  if (const auto known = self.frame_ids.find(key); known != self.frame_ids.end())
    return known->second;
  Object holder = nullptr;
  self.jvmti->get_declaring_class(frame.method, &holder);
  const std::uint32_t id =
      self.channel.add_frame(position_of(frame), text_of(&Jvmti::get_class_signature, holder),
                             text_of(&Jvmti::get_method_name, frame.method),
                             text_of(&Jvmti::get_source_file_name, holder));
  jni->delete_local_reference(holder);
  if (id != kUnknownCallers) self.frame_ids[key] = id;
  return id;
}

void on_sample(Jvmti* jvmti, Jni* jni, Object /*thread*/, Object object, Object type,
               std::int64_t size) {
  Agent& self = agent();
  const std::int64_t time = monotonic_nanoseconds();
  const std::string signature = text_of(&Jvmti::get_class_signature, type);
  const std::lock_guard lock(self.mutex);
  if (!self.channel.is_connected()) return;
  // The buffer is static because the thread's stack may be nearly full.
  static std::array<Jvmti::Frame, kMaxDepth + 1> frames;
  static std::array<std::uint32_t, kMaxDepth + 1> ids;
  const int depth = jvmti->get_stack_trace(frames.data(), frames.size());
  for (int i = 0; i < depth; ++i) ids[i] = i == kMaxDepth ? kUnknownCallers : id_of(jni, frames[i]);
  if (self.channel.add_allocation({.id = ++self.last_id,
                                   .time = time,
                                   .size = static_cast<std::uint64_t>(size),
                                   .tid = static_cast<std::uint32_t>(syscall(SYS_gettid))},
                                  std::span(ids).first(depth), signature))
    self.held.push_back({self.last_id, jni->new_weak_reference(object)});
  self.channel.flush();
}

void on_pause_start(Jvmti* /*jvmti*/) {
  std::int64_t none = 0;
  agent().first_pause.compare_exchange_strong(none, monotonic_nanoseconds());
}

void on_pause_finish(Jvmti* /*jvmti*/) { agent().channel.wake(); }

/// Reports the objects that have been collected. `is_due` means that a collection is known to have
/// happened.
void sweep(Jni* jni, bool is_due) {
  Agent& self = agent();
  {
    const std::lock_guard lock(self.mutex);
    if (!is_due && !jni->is_same(self.canary, nullptr)) return;
    const std::int64_t pause = self.first_pause.exchange(0);
    const std::int64_t time = pause != 0 ? pause : monotonic_nanoseconds();
    std::erase_if(self.held, [&](const HeldSample& sample) {
      if (!jni->is_same(sample.weak, nullptr)) return false;
      jni->delete_weak_reference(sample.weak);
      self.channel.add({.kind = MessageKind::release, .id = sample.id, .time = time});
      return true;
    });
    if (pause != 0) self.channel.add({.kind = MessageKind::collection, .time = time});
    self.channel.flush();
  }
  Object garbage = jni->new_string("");
  jni->clear_exception();
  const std::lock_guard lock(self.mutex);
  if (self.canary != nullptr) jni->delete_weak_reference(self.canary);
  self.canary = jni->new_weak_reference(garbage);
  jni->delete_local_reference(garbage);
}

void collect(Jni* jni, MessageKind answer) {
  Agent& self = agent();
  const std::int64_t time = monotonic_nanoseconds();
  self.channel.add({.kind = MessageKind::collecting});
  self.channel.flush();
  self.jvmti->force_collection();
  sweep(jni, true);
  self.channel.add({.kind = MessageKind::collection, .time = time});
  self.channel.add({.kind = answer});
  self.channel.drain();
}

void on_thread_start(Jvmti* /*jvmti*/, Jni* jni, Object thread) {
  if (jni->is_same(thread, agent().exit_hook)) collect(jni, MessageKind::finished);
}

void stop_sampling(Jni* jni) {
  Agent& self = agent();
  self.channel.disconnect();
  for (const Event event : kSamplingEvents) self.jvmti->enable(event, false);
  const std::lock_guard lock(self.mutex);
  // Only one agent at a time can sample allocations.
  self.jvmti->relinquish_capabilities();
  for (const HeldSample& sample : self.held) jni->delete_weak_reference(sample.weak);
  self.held = std::vector<HeldSample>();
  self.frame_ids.clear();
  self.is_sampling = false;
}

void serve(Jvmti* /*jvmti*/, Jni* jni, void* /*argument*/) {
  for (Channel& channel = agent().channel; channel.is_connected();) {
    sweep(jni, false);
    if (channel.wait() == Request::collect) collect(jni, MessageKind::collected);
  }
  stop_sampling(jni);
}

/// Creates a Java thread. Returns null if a step fails, which leaves an exception pending.
Object new_thread(Jni* jni) {
  Object type = jni->find_class("java/lang/Thread");
  Method make = type ? jni->method(type, "<init>", "(Ljava/lang/String;)V") : nullptr;
  Object name = make ? jni->new_string("stackwire") : nullptr;
  return name ? jni->new_object(type, make, name) : nullptr;
}

void add_exit_hook(Jni* jni) {
  Object hook = new_thread(jni);
  Object type = hook ? jni->find_class("java/lang/Runtime") : nullptr;
  Method get = type ? jni->static_method(type, "getRuntime", "()Ljava/lang/Runtime;") : nullptr;
  Method add = get ? jni->method(type, "addShutdownHook", "(Ljava/lang/Thread;)V") : nullptr;
  Object runtime = add ? jni->call_static(type, get) : nullptr;
  if (!jni->has_exception()) {
    agent().exit_hook = jni->new_global_reference(hook);
    jni->call_void(runtime, add, hook);
  }
  jni->clear_exception();
}

/// Returns false if there is no connection on which to report to stackwire.
bool start_sampling(Jni* jni) {
  Agent& self = agent();
  if (self.is_sampling || !self.channel.connect(self.address)) return false;
  const auto refuse = [&](std::string_view reason) {
    jni->clear_exception();
    self.channel.add({.kind = MessageKind::refusal}, reason);
    self.channel.drain();
    stop_sampling(jni);
    return true;
  };
  if (!self.jvmti->add_capabilities())
    return refuse("it is older than Java 11, or another agent samples them already");
  if (self.exit_hook == nullptr) add_exit_hook(jni);
  self.is_sampling = true;
  self.jvmti->set_sampling_interval(kMeanInterval);
  for (const Event event : kSamplingEvents) self.jvmti->enable(event, true);
  Object thread = new_thread(jni);
  if (thread == nullptr || !self.jvmti->run_agent_thread(thread, serve))
    return refuse("it cannot start a thread");
  return true;
}

void on_vm_init(Jvmti* /*jvmti*/, Jni* jni, Object /*thread*/) { start_sampling(jni); }

bool set_up(JavaVm* vm, const char* address) {
  Agent& self = agent();
  self.address = address != nullptr ? address : "";
  if (self.jvmti != nullptr) return true;
  self.jvmti = vm->get_env<Jvmti>();
  if (self.jvmti == nullptr) return false;
  Jvmti::Callbacks callbacks{};
  const auto set = [&](Event event, auto* callback) {
    callbacks[static_cast<int>(event) - static_cast<int>(Event::vm_init)] =
        reinterpret_cast<void*>(callback);
  };
  set(Event::vm_init, on_vm_init);
  set(Event::thread_start, on_thread_start);
  set(Event::collection_start, on_pause_start);
  set(Event::collection_finish, on_pause_finish);
  set(Event::sampled_allocation, on_sample);
  self.jvmti->set_callbacks(callbacks);
  return true;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the JVM looks for these names.

/// Always returns 0, because any other result would keep the JVM from starting.
extern "C" [[gnu::visibility("default")]] int Agent_OnLoad(JavaVm* vm, const char* address,
                                                           void* /*reserved*/) {
  if (set_up(vm, address)) agent().jvmti->enable(Event::vm_init, true);
  return 0;
}

extern "C" [[gnu::visibility("default")]] int Agent_OnAttach(JavaVm* vm, const char* address,
                                                             void* /*reserved*/) {
  // The last recording may have ended only a moment ago.
  for (int i = 0; i < 100 && agent().is_sampling; ++i) usleep(10'000);
  Jni* jni = vm->get_env<Jni>();
  return jni != nullptr && set_up(vm, address) && start_sampling(jni) ? 0 : 1;
}

// NOLINTEND(readability-identifier-naming)

}  // namespace stackwire::java_agent
