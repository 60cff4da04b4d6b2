/// The structures are those of vm_core.h, ractor_core.h, thread_pthread.h and thread_sync.c.
#include "profile/runtimes/ruby/threads.h"

#include <algorithm>
#include <array>

namespace stackwire::runtimes::ruby {
namespace {

constexpr std::uint64_t kThreadRactor = 24;
/// An object that wraps a C structure points to it here.
constexpr std::uint64_t kWrappedData = 32;
/// This limit ends the walk of a list that has been damaged.
constexpr int kMostListedThreads = 4096;

/// Whether the thread is in the first list at or after `fields`, which holds the threads that are
/// ready to run. A node of a list points to the next node, and then to the previous one.
bool is_in_ready_queue(const Pages& pages, std::uint64_t fields, std::uint64_t thread) {
  constexpr std::uint64_t kBytesWithNodes = 128;
  for (std::uint64_t head = fields; head < fields + 32; head += 8) {
    std::uint64_t node = pages.at(head);
    if (pages.at(node + 8) != head) continue;
    for (int left = kMostListedThreads; left > 0 && node != head && node != 0; --left) {
      if (node - thread < kBytesWithNodes) return true;
      node = pages.at(node);
    }
    break;
  }
  return false;
}

bool waits_for_condition(std::string_view method) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"Thread::Queue#", "Thread::SizedQueue#", "Thread::ConditionVariable#", "Thread::Mutex#sleep",
       "Thread.stop"});
  return std::ranges::any_of(kPrefixes,
                             [&](std::string_view prefix) { return method.starts_with(prefix); });
}

}  // namespace

bool Threads::is_current(const Pages& pages, std::uint64_t context) const {
  return context != 0 &&
         pages.at(pages.at(context + kContextThread) + (version_ < 32 ? 40 : 48)) == context;
}

bool Threads::is_thread(const Pages& pages, std::uint64_t address) const {
  const std::uint64_t context = pages.at(address + (version_ < 32 ? 40 : 48));
  return address != 0 && pages.at(context + kContextThread) == address;
}

std::int32_t Threads::first_tid_in(const Pages& pages, std::uint64_t address,
                                   std::uint64_t words) const {
  for (std::uint64_t i = 0; i < words; ++i) {
    const std::uint64_t thread = pages.at(address + 8 * i);
    if (!is_thread(pages, thread)) continue;
    // From Ruby 3.2 the id is in an `rb_native_thread`.
    return pages.at<std::int32_t>(
        version_ < 32 ? thread + 88 : pages.at(thread + 40) + (version_ < 33 ? 16 : 24));
  }
  return 0;
}

void Threads::find_thread_fields(const Pages& pages, std::uint64_t thread) {
  constexpr std::uint64_t kBytesSearched = 512;
  constexpr std::uint64_t kMostBytesToName = 192;
  const auto is_array = [&](std::uint64_t offset) {
    return type_of(pages, pages.at(thread + offset)) == ValueType::array;
  };
  // The pending interrupts and their masks are two arrays. A mutex and `unblock` follow them.
  std::uint64_t arrays = 64;
  while (arrays < kBytesSearched && !(is_array(arrays) && is_array(arrays + 8))) arrays += 8;
  if (arrays == kBytesSearched) return;
  const std::uint64_t unblock = arrays + 16 + mutex_bytes_;
  // The name is `nil` or a string. It follows `scheduler`, which is never 0, and a small count.
  const std::uint64_t nil = version_ < 32 ? 8 : 4;
  for (std::uint64_t name = unblock + 64; name < unblock + kMostBytesToName; name += 8) {
    const std::uint64_t value = pages.at(thread + name);
    if (pages.at(thread + name - 16) != 0 && pages.at<std::uint32_t>(thread + name - 8) <= 1 &&
        (value == nil || type_of(pages, value) == ValueType::string)) {
      unblock_ = unblock;
      name_ = name;
      return;
    }
  }
}

void Threads::find_global_lock(const Pages& pages, std::uint64_t thread) {
  // A thread begins with its node in its ractor's list of threads. In the ractor, three counts and
  // the lock follow the head of that list.
  constexpr std::uint64_t kRactorBytes = 1024;
  std::uint64_t node = thread;
  for (int left = kMostListedThreads; left > 0 && is_thread(pages, node); --left)
    node = pages.at(node + 8);
  const std::uint64_t head = node - pages.at(thread + kThreadRactor);
  if (head < kRactorBytes) global_lock_ = head + 32;
}

void Threads::find_fields(const Pages& pages, std::uint64_t thread) {
  if (name_ == 0) find_thread_fields(pages, thread);
  if (global_lock_ == 0) find_global_lock(pages, thread);
}

std::optional<native::RuntimeWait> Threads::wait_for_global_lock(
    const Pages& pages, const BlockedThread& thread) const {
  // Up to Ruby 3.2, a thread that hands the lock over waits on a condition inside the lock.
  constexpr std::uint64_t kLockBytes = 192;
  if (global_lock_ == 0) return std::nullopt;
  const std::uint64_t lock = pages.at(thread.address + kThreadRactor) + global_lock_;
  if (thread.futex - lock >= kLockBytes &&
      !is_in_ready_queue(pages, lock + mutex_bytes_ + 8, thread.address))
    return std::nullopt;
  // The holder comes before the lock's mutex up to Ruby 3.2, and after it in later versions.
  return native::RuntimeWait{WaitCause::lock, "GVL",
                             first_tid_in(pages, lock + (version_ < 33 ? 0 : mutex_bytes_), 1)};
}

std::optional<native::RuntimeWait> Threads::wait_of(const Pages& pages,
                                                    const BlockedThread& thread) const {
  if (auto wait = wait_for_global_lock(pages, thread)) return wait;
  // `locking_mutex` follows `unblock`, which has two or three words.
  for (const std::uint64_t distance : {16, 24}) {
    const std::uint64_t object = unblock_ != 0 ? pages.at(thread.address + unblock_ + distance) : 0;
    if (type_of(pages, object) != ValueType::data) continue;
    // Up to Ruby 3.4 a mutex points to the fiber that holds it, and the fiber to its thread.
    constexpr std::uint64_t kFiberWords = 24;
    const std::uint64_t mutex = pages.at(object + kWrappedData);
    return native::RuntimeWait{WaitCause::lock,
                               thread.method.starts_with("Monitor#") ? "Monitor" : "Mutex",
                               version_ < 40 ? first_tid_in(pages, pages.at(mutex), kFiberWords)
                                             : first_tid_in(pages, mutex, 2)};
  }
  if (thread.method == "Thread#join" || thread.method == "Thread#value") {
    return native::RuntimeWait{WaitCause::join, "",
                               first_tid_in(pages, thread.receiver + kWrappedData, 1)};
  }
  if (thread.method == "Kernel#sleep" || thread.method == "Kernel.sleep")
    return native::RuntimeWait{WaitCause::sleep};
  if (waits_for_condition(thread.method)) return native::RuntimeWait{WaitCause::condition};
  return std::nullopt;
}

}  // namespace stackwire::runtimes::ruby
