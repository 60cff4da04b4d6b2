#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "profile/model/profile.h"

namespace stackwire {

/// What a filter can name in a profile, for menus.
struct Choices {
  struct ThreadChoice {
    /// As `ThreadIds` formats it.
    std::string id;
    std::string process;
    std::string name;
  };

  std::string default_metric;
  std::vector<Metric> metrics;
  std::vector<ThreadChoice> threads;
  /// The values of each key.
  std::map<std::string, std::set<std::string>> labels;
};

/// Lists only as many threads, keys and values as are of use in a menu.
Choices make_choices(const Profile& profile);

}  // namespace stackwire
