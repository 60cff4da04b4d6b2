#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/base/time.h"

namespace stackwire {

/// Which part of a profile a user asks about. The command line and the HTTP routes both fill one
/// in, and a `Selection` applies it. A sample must pass every field that is set.
struct Filter {
  struct WantedLabel {
    std::string key;
    std::string value;
  };

  /// A metric's name, or that of the perf event behind it. Empty for the profile's default.
  std::string metric;
  /// The start and the end of the time window, measured from the profile's start.
  std::optional<Duration> from, to;
  /// For each key that is named here, a sample must have one of the values named for it.
  std::vector<WantedLabel> labels;
  /// A thread or process passes if any of these is its id, or a part of its name.
  std::vector<std::string> threads, processes;
  /// A process passes if any of these is its cgroup, a cgroup above that, or its container.
  std::vector<std::string> cgroups;
  /// `pid`, `tid` and `thread_name` must match exactly.
  std::optional<std::int64_t> pid;
  std::optional<std::uint64_t> tid;
  std::optional<std::string> thread_name;
  /// If there are any, the thread or its process must be among them, as `ThreadIds` formats it.
  std::vector<std::string> thread_ids;
  /// Regular expressions in RE2's syntax. A stack must have a function whose name matches `focus`,
  /// and none whose name matches `ignore`. A pattern with two consecutive spaces is also matched
  /// against "name  location", as a report prints it, to select among functions of the same name.
  std::string focus, ignore;
  /// A stack must have a function in a library, or else a script, whose file name matches.
  std::string focus_library;
  /// The frames that match are taken out of every stack, before any other field is applied. Their
  /// cost goes to their callers.
  std::string hide, hide_library;
  /// Hides every frame that is not of the program's own code, as `own_functions` tells it.
  bool own = false;
  /// The folders that hold the program's own code, which replace the heuristic. Naming one implies
  /// `own`.
  std::vector<std::string> own_paths;
  /// Functions and libraries by the ids of `code_ids.h`. A stack must have one from each list of
  /// `focus_ids`, and `hide_ids` act as `hide` does.
  std::vector<std::vector<std::uint64_t>> focus_ids;
  std::vector<std::uint64_t> hide_ids;
};

/// The values that a filter names for a label's key.
std::vector<std::string> wanted_values(const Filter& filter, std::string_view key);

/// Throws `Error` if `pattern` cannot be a filter's `focus` or `ignore`.
void check_pattern(const std::string& pattern);

/// Splits "KEY=VALUE" at its first equals sign. Nothing if there is none, or no key before it.
std::optional<Filter::WantedLabel> parse_wanted_label(std::string_view text);

}  // namespace stackwire
