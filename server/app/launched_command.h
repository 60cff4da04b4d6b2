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
  /// The process, which is not replaced while this exists.
  class Locked {
   public:
    explicit Locked(Command& command) : lock_(command.mutex_), process_(command.process_.get()) {}
    ChildProcess* operator->() const { return process_; }

   private:
    MutexLock lock_;
    ChildProcess* process_;
  };

  /// Forks the command and holds it, unless `words` is empty. Throws `Error`.
  Command(std::vector<std::string> words, Environment environment);

  [[nodiscard]] bool has_value() const { return !words_.empty(); }
  explicit operator bool() const { return has_value(); }
  Locked operator->() { return Locked(*this); }
  /// For a caller that serves no clients, so that nothing restarts the command.
  ChildProcess& operator*() const { return *process_; }

  /// Forks the command again and holds it, and then ends the earlier process. Throws `Error`.
  void restart();

 private:
  std::vector<std::string> words_;
  Environment environment_;
  /// What the first process inherited, and each later one must get too.
  std::set<int> descriptors_;
  rlimit descriptor_limit_{};
  /// It is held while `process_` is replaced, and by each `Locked`.
  Mutex mutex_;
  std::unique_ptr<ChildProcess> process_;
};

/// A source that a client may restart. `source_for` makes the source of each of the command's
/// processes, from its pid. The command must outlive the result.
std::unique_ptr<Source> command_source(Command& command,
                                       std::function<std::unique_ptr<Source>(int)> source_for,
                                       Log log);

}  // namespace stackwire::app
