#include "profile/query/choices.h"

#include <algorithm>
#include <span>

#include "profile/query/thread_ids.h"

namespace stackwire {
namespace {

/// A longer menu is of no use. A label such as a request's id has a value for every sample.
constexpr std::size_t kMostLabelKeys = 16;
constexpr std::size_t kMostLabelValues = 200;
constexpr std::size_t kMostThreadsOffered = 2000;

}  // namespace

Choices make_choices(const Profile& profile) {
  Choices choices{.default_metric = profile[profile.default_metric()].name,
                  .metrics = profile.metrics};
  const ThreadIds ids(profile);
  for (const Thread& thread :
       std::span(profile.threads).first(std::min(profile.threads.size(), kMostThreadsOffered))) {
    choices.threads.push_back({ids.of(thread), profile[thread.process].title(), thread.name});
  }
  for (const Label& label : profile.labels) {
    if (choices.labels.size() == kMostLabelKeys && !choices.labels.contains(label.key)) continue;
    std::set<std::string>& values = choices.labels[label.key];
    if (values.size() < kMostLabelValues) values.insert(label.value);
  }
  return choices;
}

}  // namespace stackwire
