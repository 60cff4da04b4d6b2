#include "profile/runtimes/cpython/thread_states.h"

#include <algorithm>
#include <bit>

namespace stackwire::runtimes::cpython {

ThreadState ThreadStates::state_at(std::uint64_t address, const Pages& pages) const {
  const auto& fields = objects_.layout().thread;
  return {address, pages.at(address + fields.interp), pages.at(address + fields.id),
          pages.at(address + fields.thread_id)};
}

bool ThreadStates::is_listed(const ThreadState& state, const Pages& pages) const {
  // A state that has been freed keeps most of its content, but nothing points to it any more.
  const PythonLayout& layout = objects_.layout();
  const std::uint64_t before = pages.at(state.address + layout.thread.prev);
  const std::uint64_t link = before != 0 ? before + layout.thread.next
                                         : state.interpreter + layout.interpreter.threads_head;
  return state_at(state.address, pages) == state && pages.at(link) == state.address;
}

std::vector<ThreadState> ThreadStates::present_states(Thread& thread, const Pages& pages) const {
  std::vector<ThreadState> states;
  for (Candidate& candidate : thread.candidates) {
    candidate.absences = is_listed(candidate.state, pages) ? 0 : candidate.absences + 1;
    if (candidate.absences == 0) states.push_back(candidate.state);
  }
  // A state also seems absent for the moment in which another thread changes the list beside it.
  constexpr int kMostAbsences = 2;
  std::erase_if(thread.candidates,
                [](const Candidate& candidate) { return candidate.absences > kMostAbsences; });
  return states;
}

template <class Visit>
void ThreadStates::walk_lists(const Pages& pages, const Visit& visit) const {
  const PythonLayout& layout = objects_.layout();
  std::size_t left = kMaxThreadStates;
  for (std::uint64_t interpreter = pages.at(runtime_ + layout.runtime.interpreters_head);
       interpreter != 0 && left > 0;
       interpreter = pages.at(interpreter + layout.interpreter.next)) {
    --left;
    for (std::uint64_t state = pages.at(interpreter + layout.interpreter.threads_head);
         state != 0 && left > 0; state = pages.at(state + layout.thread.next)) {
      --left;
      if (!visit(state_at(state, pages))) break;
    }
  }
}

void ThreadStates::add(const ThreadState& state, std::int32_t tid) {
  seen_[state.address] = state;
  // A state that no thread has taken up yet has the id 0, or before 3.12 that of its maker.
  if (tid == 0) return;
  std::vector<Candidate>& candidates = threads_[tid].candidates;
  std::erase_if(candidates,
                [&](const Candidate& old) { return old.state.address == state.address; });
  // A thread that is never sampled never has its past states removed.
  constexpr std::size_t kMostCandidates = 256;
  if (candidates.size() == kMostCandidates)
    candidates.erase(candidates.begin() + kMostCandidates / 2);
  candidates.push_back({state});
}

std::vector<ThreadState> ThreadStates::of(const native::CaughtThread& thread, const Pages& pages) {
  if (std::max(seen_.size(), threads_.size()) > 2 * kMaxThreadStates) {
    seen_.clear();
    oldest_.clear();
    threads_.clear();
  }
  walk_lists(pages, [&](const ThreadState& state) {
    const auto seen = seen_.find(state.address);
    if (seen != seen_.end() && seen->second == state) return false;
    add(state, objects_.tid_of(state.address));
    if (pages.at(state.address + objects_.layout().thread.next) == 0)
      oldest_[state.interpreter] = state;
    return true;
  });
  Thread& known = threads_[thread.own_tid];
  std::vector<ThreadState> states = present_states(known, pages);
  known.misses = states.empty() ? known.misses + 1 : 0;

  // A thread may have taken up a state that was seen before. Most threads without a state never
  // run Python, so the whole lists are searched for them less and less often.
  constexpr std::uint64_t kMostMissesPerSearch = 64;
  const bool is_new_main = thread.is_main && main_thread_.tid == 0 && !states.empty();
  if (is_new_main || std::has_single_bit(known.misses) ||
      (known.misses + 1) % kMostMissesPerSearch == 0) {
    // These pages are of no use to the next sample.
    Pages lists(objects_.memory(), kPageBytes);
    walk_lists(lists, [&](const ThreadState& state) {
      if (objects_.tid_of(state.address) == thread.own_tid ||
          (thread.is_main && objects_.tid_of_pthread(state.pthread) == thread.own_tid)) {
        add(state, thread.own_tid);
        if (thread.is_main) main_thread_ = {thread.own_tid, state.pthread};
      }
      return true;
    });
    states = present_states(known, pages);
  }
  return states;
}

std::vector<ThreadState> ThreadStates::borrowable(const Pages& pages) {
  std::vector<ThreadState> states;
  if (objects_.layout().minor >= 13) return states;
  walk_lists(pages, [&](const ThreadState& newest) {
    if (is_in_main_interpreter(newest, pages)) return false;
    states.push_back(newest);
    const auto oldest = oldest_.find(newest.interpreter);
    if (oldest != oldest_.end() && oldest->second != newest && is_listed(oldest->second, pages))
      states.push_back(oldest->second);
    return false;
  });
  return states;
}

}  // namespace stackwire::runtimes::cpython
