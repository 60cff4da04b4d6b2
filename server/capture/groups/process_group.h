#pragma once

#include <map>
#include <set>
#include <string>

#include "profile/base/mutex.h"
#include "profile/base/time.h"

namespace stackwire::native {

/// Says which processes are to be recorded, where that is not one process with its descendants.
struct GroupChoice {
  enum class Kind : std::uint8_t { name, cgroup, machine };
  Kind kind = Kind::machine;
  /// The name, or the cgroup's path.
  std::string text;
};

/// The names by which a user can choose a process.
struct ProcessNames {
  /// The kernel's name for the process, which has at most 15 bytes.
  std::string comm;
  /// The process's arguments, with a zero byte after each.
  std::string command_line;

  /// The title that a profile shows for the process, such as "python3 app.py".
  [[nodiscard]] std::string title() const;
  /// Whether `text` is the process's name, the name of its program's file, or whole words of its
  /// title.
  [[nodiscard]] bool matches(std::string_view text) const;
};
ProcessNames names_of(int pid);

/// The path of a process's cgroup, from the text of /proc/PID/cgroup.
std::string cgroup_in(std::string_view text);

/// Lists the processes that match a `GroupChoice` at present. stackwire's own processes and the
/// kernel's threads are never among them. Thread-safe.
class ProcessGroup {
 public:
  /// With `only_own`, `Kind::machine` matches only this user's processes. Throws `Error` if there
  /// is no such cgroup. A cgroup that is removed later is followed when it comes back.
  ProcessGroup(GroupChoice choice, bool only_own);

  [[nodiscard]] const GroupChoice& choice() const { return choice_; }
  std::set<int> scan();
  /// The result of the latest scan. It never waits for a scan.
  [[nodiscard]] std::set<int> members() const;

 private:
  /// Each process is examined at growing intervals, since most get their names soon after they
  /// start. No event tells of a new title.
  struct Candidate {
    Timestamp first_seen;
    Timestamp next_check;
    bool is_member = false;
  };

  [[nodiscard]] std::vector<int> list_candidates() const;
  [[nodiscard]] bool is_member(int pid) const;

  GroupChoice choice_;
  bool only_own_;
  std::string cgroup_folder_;
  /// stackwire's ancestors match only by their `comm`, because the command line of the shell or the
  /// sudo that started it contains the name too.
  std::set<int> ancestors_;
  Mutex scan_mutex_;
  std::map<int, Candidate> candidates_ STACKWIRE_GUARDED_BY(scan_mutex_);
  mutable Mutex members_mutex_;
  std::set<int> members_ STACKWIRE_GUARDED_BY(members_mutex_);
};

}  // namespace stackwire::native
