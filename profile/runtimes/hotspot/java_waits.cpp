#include "profile/runtimes/hotspot/java_waits.h"

#include "profile/native/symbols/java_names.h"
#include "profile/runtimes/hotspot/java_threads.h"

namespace stackwire::runtimes::hotspot {
namespace {

/// The bits of `Thread.threadStatus`, which are JVMTI's thread states.
constexpr std::uint32_t kSleeping = 0x40;
constexpr std::uint32_t kInObjectWait = 0x100;
constexpr std::uint32_t kParked = 0x200;
constexpr std::uint32_t kEnteringMonitor = 0x400;

/// "java/util/concurrent/locks/ReentrantLock$NonfairSync" becomes "ReentrantLock".
std::string short_class_name(std::string_view internal_name) {
  std::string name = native::java_class_name(internal_name);
  name.erase(0, name.rfind('.') + 1);
  if (name.ends_with("Sync") && name.find('$') != std::string::npos) name.erase(name.rfind('$'));
  return name.ends_with("$ConditionObject") ? "Condition" : name;
}

std::uint32_t status_of(JavaHeap& heap, JavaHeap::Object thread) {
  // From 19 on, a thread that is not virtual keeps its status in a second object.
  const std::uint64_t holder = heap.reference(thread, "holder");
  return heap.integer(holder != 0 ? heap.object_at(holder, "java/lang/Thread$FieldHolder") : thread,
                      "threadStatus");
}

std::int32_t tid_of_object(const Jvm& jvm, JavaHeap::Object thread) {
  return thread ? tid_of(jvm, jvm.heap.long_integer(thread, "eetop")) : 0;
}

std::uint64_t object_of_monitor(const Jvm& jvm, std::uint64_t monitor) {
  if (monitor == 0) return 0;
  // From 16 on, a monitor points to the reference to its object.
  return jvm.heap.root_at(jvm.layout.version >= 16
                              ? read_field(jvm.memory, monitor, jvm.layout.monitor_object)
                              : monitor + jvm.layout.monitor_object.offset);
}

bool has_on_stack(const Jvm& jvm, std::uint64_t thread, std::uint64_t address) {
  const std::uint64_t base = read_field(jvm.memory, thread, jvm.layout.stack_base);
  return address < base && base - address <= read_field(jvm.memory, thread, jvm.layout.stack_size);
}

bool has_on_lock_stack(const Jvm& jvm, std::uint64_t thread, std::uint64_t object) {
  constexpr std::uint64_t kMostLocks = 16;
  const JvmLayout& layout = jvm.layout;
  const std::uint64_t stack = thread + layout.lock_stack.offset;
  const std::uint64_t first = stack + layout.lock_stack_items.offset;
  // The top counts bytes from the start of the thread.
  const std::uint64_t end = std::min(thread + read_field(jvm.memory, stack, layout.lock_stack_top),
                                     first + 8 * kMostLocks);
  for (std::uint64_t slot = first; slot < end; slot += 8) {
    if (jvm.memory.value<std::uint64_t>(slot) == object) return true;
  }
  return false;
}

/// The owner is recorded as a thread, as its id, as an address in its stack, or not at all when the
/// lock was taken without contention. Which it is depends on the version and on the lock's past.
std::uint64_t owner_of_monitor(const Jvm& jvm, std::uint64_t monitor, std::uint64_t object) {
  constexpr std::uint64_t kAnonymousOwner = 1;
  const JvmLayout& layout = jvm.layout;
  const std::uint64_t owner = read_field(jvm.memory, monitor, layout.monitor_owner);
  if (owner == 0) return 0;
  const std::uint64_t locker = read_field(jvm.memory, monitor, layout.stack_locker);
  return find_java_thread(jvm, [&](std::uint64_t thread) {
    if (owner == kAnonymousOwner)
      return locker != 0 ? has_on_stack(jvm, thread, locker)
                         : has_on_lock_stack(jvm, thread, object);
    if (layout.owner_id) return read_field(jvm.memory, thread, layout.owner_id) == owner;
    return thread == owner || has_on_stack(jvm, thread, owner);
  });
}

}  // namespace

ParkBlocker blocker_of(JavaHeap& heap, JavaHeap::Object thread) {
  const std::uint64_t blocker = heap.reference(thread, "parkBlocker");
  if (blocker == 0) return {};
  ParkBlocker found{.object = short_class_name(heap.class_name_of(blocker))};
  const JavaHeap::Object lock =
      heap.object_at(blocker, "java/util/concurrent/locks/AbstractOwnableSynchronizer");
  found.owner = heap.object_at(heap.reference(lock, "exclusiveOwnerThread"), kThreadClass);
  if (found.owner || found.object.ends_with("Lock")) found.cause = WaitCause::lock;
  return found;
}

std::optional<native::RuntimeWait> wait_of_java_thread(Jvm& jvm, std::uint64_t thread) {
  const JavaHeap::Object self = object_of(jvm, thread);
  const std::uint32_t status = status_of(jvm.heap, self);
  if ((status & kSleeping) != 0) return native::RuntimeWait{WaitCause::sleep};
  if ((status & kParked) != 0) {
    ParkBlocker blocker = blocker_of(jvm.heap, self);
    return native::RuntimeWait{blocker.cause, std::move(blocker.object),
                               tid_of_object(jvm, blocker.owner)};
  }
  if ((status & (kInObjectWait | kEnteringMonitor)) == 0) return std::nullopt;
  // A thread that has been notified enters the monitor in which it has waited.
  std::uint64_t monitor = read_field(jvm.memory, thread, jvm.layout.entered_monitor);
  if (monitor == 0) monitor = read_field(jvm.memory, thread, jvm.layout.waited_monitor);
  const std::uint64_t object = object_of_monitor(jvm, monitor);
  std::string type = short_class_name(jvm.heap.class_name_of(object));
  if ((status & kEnteringMonitor) != 0) {
    return native::RuntimeWait{WaitCause::lock, std::move(type),
                               tid_of(jvm, owner_of_monitor(jvm, monitor, object))};
  }
  const std::int32_t joined = tid_of_object(jvm, jvm.heap.object_at(object, kThreadClass));
  if (joined != 0 && object != self.address)
    return native::RuntimeWait{WaitCause::join, "", joined};
  return native::RuntimeWait{WaitCause::condition, std::move(type)};
}

}  // namespace stackwire::runtimes::hotspot
