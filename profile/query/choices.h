#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "profile/model/profile.h"

namespace stackwire {

/// The metrics, threads and labels of a profile that a filter menu can offer.
struct Choices {
  struct ThreadChoice {
    /// As `ThreadIds` formats it.
    std::string id;
    std::string process;
    std::string name;
  };

  struct LabelChoice {
    std::set<std::string> values;
    /// The names of the metrics in which a sample has the key.
    std::set<std::string> metrics;
  };

  std::string default_metric;
  std::vector<Metric> metrics;
  std::vector<ThreadChoice> threads;
  /// By key.
  std::map<std::string, LabelChoice> labels;
};

/// Lists only as many threads, keys and values as are of use in a menu.
Choices make_choices(const Profile& profile);

}  // namespace stackwire
