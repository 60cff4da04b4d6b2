#pragma once

#include "profile/runtimes/ruby/objects.h"

namespace stackwire::runtimes::ruby {

/// Where an `rb_execution_context_t` points to its thread.
inline constexpr std::uint64_t kContextThread = 48;

/// What is known of a thread that is blocked in the kernel.
struct BlockedThread {
  /// The address of its `rb_thread_t`.
  std::uint64_t address = 0;
  /// The name and the receiver of its innermost method.
  std::string_view method;
  std::uint64_t receiver = 0;
  /// 0 if the thread sleeps in `ppoll`.
  std::uint64_t futex = 0;
};

/// Reads the names and the waits of one process's threads. Most fields of an `rb_thread_t` move
/// even between patch releases, so they are found by their values.
class Threads {
 public:
  /// `version` is 31 for Ruby 3.1.
  Threads(int version, native::Arch arch)
      : version_(version), mutex_bytes_(arch == native::Arch::aarch64 ? 48 : 40) {}

  /// Searches one thread for the fields whose offsets are not known yet.
  void find_fields(const Pages& pages, std::uint64_t thread);

  /// Whether `context` is the one that its thread is running.
  [[nodiscard]] bool is_current(const Pages& pages, std::uint64_t context) const;
  /// The thread's name as a Ruby object, which is `nil` or 0 if it has none.
  [[nodiscard]] std::uint64_t name_of(const Pages& pages, std::uint64_t thread) const {
    return name_ != 0 ? pages.at(thread + name_) : 0;
  }
  /// Returns nothing for a wait that Ruby has no part in, such as one inside a C library.
  [[nodiscard]] std::optional<native::RuntimeWait> wait_of(const Pages& pages,
                                                           const BlockedThread& thread) const;

 private:
  [[nodiscard]] bool is_thread(const Pages& pages, std::uint64_t address) const;
  /// The kernel's id of the first thread that one of the words from `address` on points to, or 0.
  [[nodiscard]] std::int32_t first_tid_in(const Pages& pages, std::uint64_t address,
                                          std::uint64_t words) const;
  [[nodiscard]] std::optional<native::RuntimeWait> wait_for_global_lock(
      const Pages& pages, const BlockedThread& thread) const;
  void find_thread_fields(const Pages& pages, std::uint64_t thread);
  void find_global_lock(const Pages& pages, std::uint64_t thread);

  int version_;
  /// The size of a `pthread_mutex_t`.
  std::uint64_t mutex_bytes_;
  /// The offsets of `unblock` and `name` in a thread, and of the global lock in a ractor. Each is 0
  /// until it has been found.
  std::uint64_t unblock_ = 0;
  std::uint64_t name_ = 0;
  std::uint64_t global_lock_ = 0;
};

}  // namespace stackwire::runtimes::ruby
