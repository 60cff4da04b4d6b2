#pragma once

#include <map>
#include <string>
#include <vector>

#include "profile/model/profile.h"

namespace stackwire {

/// The texts by which the HTTP API names processes and threads: "PID" and "PID.TID". Processes from
/// different files may share a pid, and the later ones are then "PID~2", "PID~3" and so on.
class ThreadIds {
 public:
  explicit ThreadIds(const Profile& profile) {
    std::map<std::int64_t, int> uses;
    for (const Process& process : profile.processes) {
      const int use = ++uses[process.pid];
      of_process_.push_back(std::to_string(process.pid) +
                            (use > 1 ? '~' + std::to_string(use) : ""));
    }
  }

  [[nodiscard]] const std::string& of(ProcessIndex process) const {
    return of_process_[index_of(process)];
  }
  [[nodiscard]] std::string of(const Thread& thread) const {
    return of(thread.process) + '.' + std::to_string(thread.tid);
  }

 private:
  std::vector<std::string> of_process_;
};

}  // namespace stackwire
