#pragma once

#include <sys/resource.h>

#include <set>

#include "profile/base/log.h"
#include "profile/base/mutex.h"
#include "protocol/recording/source.h"
#include "server/capture/child_process.h"

namespace stackwire::app {

/// The present process of the command after `--`, if there is a command. It is used like a
/// `std::optional<ChildProcess>`, and `->` is safe while another thread restarts it.
class Command {
 public:
  /// Gives access to the process, and keeps it from being replaced meanwhile.
  class Locked {
   public:
    explicit Locked(Command& command) : lock_(command.mutex_), process_(command.process_.get()) {}
    ChildProcess* operator->() const { return process_; }

   private:
    MutexLock lock_;
    ChildProcess* process_;
  };

  /// Forks the command and pauses it before exec, unless `words` is empty. Throws `Error`.
  Command(std::vector<std::string> words, Environment environment);

  [[nodiscard]] bool has_value() const { return !words_.empty(); }
  explicit operator bool() const { return has_value(); }
  Locked operator->() { return Locked(*this); }
  /// Unlocked access, for callers that serve no clients and so never restart the command.
  ChildProcess& operator*() const { return *process_; }

  /// Forks the command again, paused, and then ends the old process. Throws `Error`.
  void restart();

 private:
  std::vector<std::string> words_;
  Environment environment_;
  /// The descriptors that the first process inherited, which each later one must get too.
  std::set<int> descriptors_;
  rlimit descriptor_limit_{};
  /// Held while `process_` is replaced, and by each `Locked`.
  Mutex mutex_;
  std::unique_ptr<ChildProcess> process_;
};

/// A source that a client may restart. `source_for` makes the source of each of the command's
/// processes, from its pid. The command must outlive the result.
std::unique_ptr<Source> command_source(Command& command,
                                       std::function<std::unique_ptr<Source>(int)> source_for,
                                       Log log);

}  // namespace stackwire::app
