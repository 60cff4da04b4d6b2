#pragma once

#include <unordered_map>
#include <vector>

#include "profile/native/splice/script_reader.h"
#include "profile/runtimes/cpython/objects.h"

namespace stackwire::runtimes::cpython {

inline constexpr std::size_t kMaxThreadStates = 20'000;

/// A `PyThreadState`, with the fields that tell it from another at the same address.
struct ThreadState {
  std::uint64_t address = 0;
  std::uint64_t interpreter = 0;
  /// The id is unique within the interpreter.
  std::uint64_t id = 0;
  std::uint64_t pthread = 0;

  bool operator==(const ThreadState&) const = default;
};

/// After a fork that Python was not told of, the states of the child's main thread still bear the
/// id that the thread had in the parent. Its `pthread_t` is the same in both.
struct MainThread {
  /// `tid` and `pthread` are 0 until the thread has been sampled with a state.
  std::int32_t tid = 0;
  std::uint64_t pthread = 0;
};

/// Finds the states of a thread. They come and go: a native thread gets a new one for each call
/// into Python. New states are put at the head of their interpreter's list, so only the heads are
/// read for each sample.
class ThreadStates {
 public:
  /// `runtime` is the address of `_PyRuntime`.
  ThreadStates(Objects objects, std::uint64_t runtime)
      : objects_(std::move(objects)), runtime_(runtime) {}

  [[nodiscard]] bool has_interpreter() const {
    return objects_.word(runtime_ + objects_.layout().runtime.interpreters_head) != 0;
  }

  /// Returns the states that exist now and were made for the thread. It has one in each interpreter
  /// that it has entered.
  std::vector<ThreadState> of(const native::CaughtThread& thread, const Pages& pages);
  /// Before 3.13, any thread can run code in a sub-interpreter with a state that another has made.
  /// These are the states that Python's own modules use for that.
  std::vector<ThreadState> borrowable(const Pages& pages);
  /// The main interpreter is the oldest, and so the last in the list.
  bool is_in_main_interpreter(const ThreadState& state, const Pages& pages) const {
    return pages.at(state.interpreter + objects_.layout().interpreter.next) == 0;
  }

  [[nodiscard]] const MainThread& main_thread() const { return main_thread_; }

 private:
  struct Candidate {
    ThreadState state;
    /// For how many samples in a row it has not been found in its list.
    int absences = 0;
  };
  struct Thread {
    std::vector<Candidate> candidates;
    /// How many samples in a row have found no state.
    std::uint64_t misses = 0;
  };

  ThreadState state_at(std::uint64_t address, const Pages& pages) const;
  bool is_listed(const ThreadState& state, const Pages& pages) const;
  std::vector<ThreadState> present_states(Thread& thread, const Pages& pages) const;
  /// Calls `visit` with the states of each interpreter, newest first, until it returns false.
  template <class Visit>
  void walk_lists(const Pages& pages, const Visit& visit) const;
  void add(const ThreadState& state, std::int32_t tid);

  Objects objects_;
  std::uint64_t runtime_;
  MainThread main_thread_;
  /// The oldest state of each interpreter.
  std::unordered_map<std::uint64_t, ThreadState> oldest_;
  /// The states that have been seen, by address.
  std::unordered_map<std::uint64_t, ThreadState> seen_;
  std::unordered_map<std::int32_t, Thread> threads_;
};

}  // namespace stackwire::runtimes::cpython
