#pragma once

#include "profile/query/report.h"

namespace stackwire {

/// How time moved between two profiles, which may be of different formats.
struct Diff {
  struct Change {
    Duration before{};
    Duration after{};

    [[nodiscard]] Duration growth() const { return after - before; }
  };
  struct Row {
    Function function;
    Change self;
    Change total;
  };

  Change busy;
  /// By the size of the change in self time, then in total time.
  std::vector<Row> functions;

  /// Growth as a share of the busy time before. Infinite if there was none to grow from.
  [[nodiscard]] double share(const Change& change) const;
};

/// A function is known by its name and the name of its file: paths and lines change between builds.
/// Where the files of a name have nothing in common, as when a format has none, the name decides.
Diff make_diff(const Profile& before, const Profile& after);

/// Both profiles, with equal frames for what `make_diff` takes to be the same function.
std::pair<Profile, Profile> match_functions(const Profile& before, const Profile& after);

/// Says what grew by more than `limit`, as a share of the busy time before, if anything did: the
/// self time of one function, or else the busy time.
std::optional<std::string> find_regression(const Diff& diff, double limit);

/// `diff --json`, with the first `top` functions.
std::string diff_json(const Diff& diff, std::size_t top);

/// The same for a person at a terminal, without the functions that did not change.
std::string diff_table(const Diff& diff, std::size_t top);

}  // namespace stackwire
