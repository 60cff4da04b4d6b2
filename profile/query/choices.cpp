#include "profile/query/choices.h"

#include <algorithm>
#include <span>

#include "profile/query/selection.h"
#include "profile/query/thread_ids.h"

namespace stackwire {
namespace {

/// A longer menu is of no use. A label such as a request's id has a value for every sample.
constexpr std::size_t kMostLabelKeys = 16;
constexpr std::size_t kMostLabelValues = 200;
constexpr std::size_t kMostThreadsOffered = 2000;

/// By `LabelSetId`: whether a sample of the metric has the set.
std::vector<bool> label_sets_in(const Selection& whole, MetricId metric) {
  const Profile& profile = whole.profile();
  std::vector<bool> is_used(profile.label_sets.size());
  for (const ThreadIndex thread : whole.threads()) {
    if (whole.is_stream(thread, metric) && profile[thread].samples(metric).are_plain()) continue;
    whole.for_each_sample(thread, metric,
                          [&](const Sample& sample) { is_used[index_of(sample.labels)] = true; });
  }
  return is_used;
}

void note_metrics_of_labels(const Profile& profile, Choices& choices) {
  const Selection whole(profile);
  for (std::size_t metric = 0; metric < profile.metrics.size(); ++metric) {
    const std::vector<bool> is_used = label_sets_in(whole, MetricId(metric));
    for (std::size_t set = 0; set < is_used.size(); ++set) {
      if (!is_used[set]) continue;
      for (const LabelId label : profile.label_sets[set]) {
        if (const auto key = choices.labels.find(profile[label].key); key != choices.labels.end())
          key->second.metrics.insert(profile.metrics[metric].name);
      }
    }
  }
}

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
    std::set<std::string>& values = choices.labels[label.key].values;
    if (values.size() < kMostLabelValues) values.insert(label.value);
  }
  if (!choices.labels.empty()) note_metrics_of_labels(profile, choices);
  return choices;
}

}  // namespace stackwire
