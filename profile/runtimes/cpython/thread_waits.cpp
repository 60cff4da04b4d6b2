#include "profile/runtimes/cpython/thread_waits.h"

#include "profile/runtimes/cpython/variables.h"

namespace stackwire::runtimes::cpython {
namespace {

bool is_thread_lock(const Objects& objects, std::uint64_t object) {
  const std::string type = objects.type_name(object);
  return type == "_thread.lock" || type == "_thread.RLock";
}

/// Returns the `threading.Lock` or `RLock` on whose futex the frame waits, or 0.
std::uint64_t lock_with_futex(const Objects& objects, std::uint64_t frame, std::uint64_t futex) {
  // In the course of 3.13, locks became a `PyMutex`. A waiter then sleeps on a semaphore of its
  // own, which follows the mutex's address: see Python/parking_lot.c.
  const std::uint64_t parked_on = objects.word(futex - 8) - objects.layout().object.size;
  if (objects.layout().minor >= 13 && is_thread_lock(objects, parked_on)) return parked_on;
  // An older lock points to its semaphore, and lies on the frame's stack, or its method does.
  constexpr std::uint64_t kValuesSearched = 24;
  const std::uint64_t slots = variable_count(objects, frame) + kValuesSearched;
  for (std::uint64_t i = 0; i < slots; ++i) {
    const std::uint64_t value = slot_of(objects, frame, i);
    for (const std::uint64_t candidate : {value, objects.field(value, 1)}) {
      if (objects.field(candidate, 0) == futex && is_thread_lock(objects, candidate))
        return candidate;
    }
  }
  return 0;
}

}  // namespace

std::optional<native::RuntimeWait> wait_of_thread(const Objects& objects, const PythonStack& stack,
                                                  std::uint64_t futex) {
  const auto is_main = [&](std::uint64_t pthread) { return pthread == stack.main_thread.pthread; };
  if (const std::optional<std::uint64_t> holder = objects.gil_holder(futex, stack.interpreter)) {
    return native::RuntimeWait{WaitCause::lock, "GIL",
                               is_main(objects.word(*holder + objects.layout().thread.thread_id))
                                   ? stack.main_thread.tid
                                   : objects.tid_of(*holder)};
  }
  if (stack.runs.empty()) return std::nullopt;
  const Code& code = *stack.runs.front().frames.front().code;
  const std::uint64_t frame = stack.innermost_frame;
  // Conditions, events, queues and joins are all built on locks that nobody holds.
  constexpr std::string_view kThreading = "/threading.py";
  if (code.is(kThreading, "wait")) {
    const std::vector<PythonFrame>& frames = stack.runs.front().frames;
    const bool is_semaphore = frames.size() > 1 && frames[1].code->is(kThreading, "acquire");
    return native::RuntimeWait{WaitCause::condition, is_semaphore ? "Semaphore" : ""};
  }
  if (code.is(kThreading, "_shutdown")) return native::RuntimeWait{WaitCause::join};
  const Objects cached = objects.cached();
  if (code.is(kThreading, "join") || code.is(kThreading, "_wait_for_tstate_lock")) {
    const std::uint64_t id = cached.attribute(variable_of(cached, frame, 0), "_native_id");
    return native::RuntimeWait{WaitCause::join, "", cached.small_integer(id).value_or(0)};
  }
  const std::uint64_t lock = lock_with_futex(cached, frame, futex);
  if (lock == 0) return std::nullopt;
  const bool has_owner = cached.type_name(lock) == "_thread.RLock";
  native::RuntimeWait wait{WaitCause::lock, name_in_frame(cached, frame, lock)};
  if (wait.object.empty()) wait.object = has_owner ? "threading.RLock" : "threading.Lock";
  if (const std::uint64_t owner = has_owner ? cached.field(lock, 1) : 0; owner != 0)
    wait.ender_tid = cached.tid_of_pthread(owner);
  return wait;
}

}  // namespace stackwire::runtimes::cpython
