#include "profile/query/choices.h"

#include <fmt/format.h>

#include <map>
#include <set>
#include <span>

#include "profile/base/json_text.h"
#include "profile/query/thread_ids.h"

namespace stackwire {
namespace {

/// A longer menu is of no use. A label such as a request's id has a value for every sample.
constexpr std::size_t kMostLabelKeys = 16;
constexpr std::size_t kMostLabelValues = 200;
constexpr std::size_t kMostThreadsOffered = 2000;

std::string labels_json(const Profile& profile) {
  std::map<std::string_view, std::set<std::string_view>> values_of_key;
  for (const Label& label : profile.labels) {
    if (values_of_key.size() == kMostLabelKeys && !values_of_key.contains(label.key)) continue;
    std::set<std::string_view>& values = values_of_key[label.key];
    if (values.size() < kMostLabelValues) values.insert(label.value);
  }
  JsonList keys;
  for (const auto& [key, values] : values_of_key) {
    JsonList list;
    for (const std::string_view value : values) list.add(json_string(value));
    keys.add(fmt::format(R"({{"key":{},"values":[{}]}})", json_string(key), list.text()));
  }
  return keys.text();
}

}  // namespace

std::string choices_json(const Profile& profile) {
  JsonList metrics;
  for (const Metric& metric : profile.metrics)
    metrics.add(fmt::format(R"({{"name":{},"unit":"{}"}})", json_string(metric.name),
                            to_string(metric.unit)));
  const ThreadIds ids(profile);
  JsonList threads;
  for (const Thread& thread :
       std::span(profile.threads).first(std::min(profile.threads.size(), kMostThreadsOffered))) {
    const Process& process = profile[thread.process];
    threads.add(fmt::format(R"({{"id":"{}","process":{},"name":{}}})", ids.of(thread),
                            json_string(process.title()), json_string(thread.name)));
  }
  return fmt::format(R"({{"default_metric":{},"metrics":[{}],"threads":[{}],"labels":[{}]}})",
                     json_string(profile[profile.default_metric()].name), metrics.text(),
                     threads.text(), labels_json(profile));
}

}  // namespace stackwire
