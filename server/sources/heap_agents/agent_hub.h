#pragma once

#include <condition_variable>
#include <list>
#include <thread>

#include "profile/base/mutex.h"
#include "server/files/source_files.h"
#include "server/sources/heap_agents/agent_heap.h"
#include "server/system/descriptor.h"

namespace stackwire::remote {

/// The connections to the agents of one program and its descendants. A thread reads them all the
/// time, so that no agent has to wait at its exit. Thread-safe.
class AgentHub {
 public:
  /// Agents connect to `listener`, if there is one. The source files that they name are added to
  /// `sources`, unless it is null. Throws `Error`.
  AgentHub(Descriptor listener, std::shared_ptr<SourceFiles> sources);

  /// Adds the connection to an agent that has been loaded into a running process.
  void add(Descriptor socket, int pid);
  /// Adds a diagnostic to every batch from now on.
  void warn(Diagnostic diagnostic);

  /// What the agents report while nothing is recorded is thrown away.
  void set_recording(bool is_recording);
  /// Requests a full collection of every heap and waits for it, so that garbage is not mistaken for
  /// a leak. Unless `is_final`, collections are rate-limited to keep them cheap. The garbage is
  /// released no later than `date`.
  void collect(Timestamp date, bool is_final);
  /// Adds all that has happened since the last call.
  void hand_over(ProfileBuilder& batch);

 private:
  struct Connection {
    Descriptor socket;
    std::string name;
    AgentHeap heap;
  };

  void work(const std::stop_token& stop);
  void handle_events() STACKWIRE_REQUIRES(mutex_);
  void accept_agents() STACKWIRE_REQUIRES(mutex_);
  void add_connection(Descriptor socket, int pid) STACKWIRE_REQUIRES(mutex_);
  /// False if the connection has ended.
  bool read_from(Connection& connection) STACKWIRE_REQUIRES(mutex_);
  void keep(Diagnostic diagnostic) STACKWIRE_REQUIRES(mutex_);
  void forget_blocks() STACKWIRE_REQUIRES(mutex_);
  void watch(const Descriptor& descriptor) const;

  Descriptor listener_;
  std::shared_ptr<SourceFiles> sources_;
  Descriptor epoll_;
  Descriptor wake_;
  Mutex mutex_;
  std::condition_variable_any events_handled_;
  std::list<Connection> connections_ STACKWIRE_GUARDED_BY(mutex_);
  ProfileBuilder pending_ STACKWIRE_GUARDED_BY(mutex_){Clock::monotonic};
  /// These diagnostics are added to every batch.
  Diagnostics lasting_ STACKWIRE_GUARDED_BY(mutex_);
  bool is_recording_ STACKWIRE_GUARDED_BY(mutex_) = false;
  Timestamp next_cheap_collection_ STACKWIRE_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace stackwire::remote
