#pragma once

#include "profile/native/splice/splicer.h"
#include "profile/runtimes/hotspot/jvm.h"

namespace stackwire::runtimes::hotspot {

/// What a thread that `LockSupport.park` has parked waits for.
struct ParkBlocker {
  WaitCause cause = WaitCause::condition;
  /// The name of the blocker's class, such as "ReentrantLock", or empty.
  std::string object;
  /// The `Thread` that holds the lock, if there is one.
  JavaHeap::Object owner;
};
ParkBlocker blocker_of(JavaHeap& heap, JavaHeap::Object thread);

/// Returns why the `JavaThread` at this address is blocked. Returns nothing unless it sleeps, is
/// parked, or waits for a monitor or in one. To the kernel, all of these are one kind of futex.
std::optional<native::RuntimeWait> wait_of_java_thread(Jvm& jvm, std::uint64_t thread);

}  // namespace stackwire::runtimes::hotspot
