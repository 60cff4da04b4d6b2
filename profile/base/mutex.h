#pragma once

#include <mutex>

// Clang checks these annotations with -Wthread-safety. Other compilers do not see them.
#ifdef __clang__
#define STACKWIRE_THREAD_SAFETY(annotation) __attribute__((annotation))
#else
#define STACKWIRE_THREAD_SAFETY(annotation)
#endif

/// Marks a variable that may be used only while `mutex` is held.
#define STACKWIRE_GUARDED_BY(mutex) STACKWIRE_THREAD_SAFETY(guarded_by(mutex))
/// Marks a function or a lambda whose caller must hold the mutexes.
#define STACKWIRE_REQUIRES(...) STACKWIRE_THREAD_SAFETY(requires_capability(__VA_ARGS__))
/// Marks a function whose caller must not hold the mutexes.
#define STACKWIRE_EXCLUDES(...) STACKWIRE_THREAD_SAFETY(locks_excluded(__VA_ARGS__))

namespace stackwire {

/// A `std::mutex` with thread-safety annotations, which libstdc++ lacks.
class STACKWIRE_THREAD_SAFETY(capability("mutex")) Mutex {
 public:
  void lock() STACKWIRE_THREAD_SAFETY(acquire_capability()) { mutex_.lock(); }
  void unlock() STACKWIRE_THREAD_SAFETY(release_capability()) { mutex_.unlock(); }
  bool try_lock() STACKWIRE_THREAD_SAFETY(try_acquire_capability(true)) {
    return mutex_.try_lock();
  }

 private:
  friend class MutexLock;
  std::mutex mutex_;
};

/// Holds a mutex until the end of the scope. To wait, pass it to a `std::condition_variable_any`,
/// and annotate the predicate: `[this]() STACKWIRE_REQUIRES(mutex_) { return done_; }`.
class STACKWIRE_THREAD_SAFETY(scoped_lockable) MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) STACKWIRE_THREAD_SAFETY(acquire_capability(mutex))
      : lock_(mutex.mutex_) {}
  /// Takes over a mutex after a successful `try_lock`.
  MutexLock(Mutex& mutex, std::adopt_lock_t adopt) STACKWIRE_REQUIRES(mutex)
      : lock_(mutex.mutex_, adopt) {}
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() STACKWIRE_THREAD_SAFETY(release_capability()) = default;

  void unlock() STACKWIRE_THREAD_SAFETY(release_capability()) { lock_.unlock(); }
  void lock() STACKWIRE_THREAD_SAFETY(acquire_capability()) { lock_.lock(); }

 private:
  std::unique_lock<std::mutex> lock_;
};

/// Releases a held mutex until the end of the scope, in a function that `STACKWIRE_REQUIRES` it.
class STACKWIRE_THREAD_SAFETY(scoped_lockable) MutexUnlock {
 public:
  explicit MutexUnlock(Mutex& mutex) STACKWIRE_THREAD_SAFETY(release_capability(mutex))
      : mutex_(mutex) {
    mutex.unlock();
  }
  MutexUnlock(const MutexUnlock&) = delete;
  MutexUnlock& operator=(const MutexUnlock&) = delete;
  ~MutexUnlock() STACKWIRE_THREAD_SAFETY(release_capability()) { mutex_.lock(); }

 private:
  Mutex& mutex_;
};

}  // namespace stackwire
