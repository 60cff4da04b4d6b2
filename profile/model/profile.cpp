#include "profile/model/profile.h"

#include <algorithm>
#include <array>

#include "profile/base/check.h"
#include "profile/base/scanning.h"

namespace stackwire {
namespace {
constexpr std::array<std::string_view, 2> kWaitNames = {"blocked", "preempted"};
}  // namespace

std::string_view to_string(WaitKind kind) { return kWaitNames.at(index_of(kind)); }

std::optional<Wait> Wait::part_in(TimeRange window) const {
  const std::optional<TimeRange> inside = clip(time, window);
  if (!inside) return std::nullopt;
  Wait part = *this;
  part.time = *inside;
  part.unconfirmed = std::max(unconfirmed - (time.end - inside->end), Duration{});
  return part;
}

Duration Thread::stopped_in(TimeRange part) const {
  if (!watched || part.length() >= watched->length()) return stopped;
  return std::chrono::duration_cast<Duration>(stopped * (1.0 * part.length() / watched->length()));
}

const Samples& Thread::samples(MetricId metric) const {
  static const Samples kNoSamples;
  return index_of(metric) < streams.size() ? streams[index_of(metric)] : kNoSamples;
}

std::string ProfileData::label_value(LabelSetId set, std::string_view key) const {
  std::string values;
  for (const LabelId id : (*this)[set]) {
    const Label& label = (*this)[id];
    if (label.key == key) values.append(values.empty() ? "" : ", ").append(label.value);
  }
  return values;
}

std::optional<MetricId> ProfileData::find_metric(std::string_view name) const {
  const auto found = std::ranges::find(metrics, name, &Metric::name);
  if (found == metrics.end()) return std::nullopt;
  return static_cast<MetricId>(found - metrics.begin());
}

MetricId ProfileData::default_metric() const {
  STACKWIRE_ASSERT(!metrics.empty());
  const std::string_view own = pprof ? pprof->default_sample_type : std::string_view();
  for (const std::string_view name :
       {own, prefers_wall_time ? kWallMetric : kCpuMetric, kWallMetric}) {
    if (const std::optional<MetricId> metric = find_metric(name); metric && !name.empty())
      return *metric;
  }
  // pprof's rule for a file that names no default is the last type.
  return static_cast<MetricId>(pprof ? metrics.size() - 1 : 0);
}

MetricId ProfileData::metric_of(const Thread& thread, MetricId preferred) const {
  // The sample types of a pprof file are columns of the same samples, and not different sources.
  if (pprof || !thread.samples(preferred).empty()) return preferred;
  for (std::size_t i = 0; i < thread.streams.size(); ++i) {
    const bool is_sampled_time = metrics[i].is_on_timeline() && metrics[i].name != kWaitMetric;
    if (is_sampled_time && !thread.streams[i].empty()) return MetricId(i);
  }
  return preferred;
}

std::uint64_t ProfileData::sample_count() const {
  std::uint64_t count = 0;
  for (const Thread& thread : threads) {
    for (const Sample sample : thread.samples(metric_of(thread))) count += sample.count;
  }
  return count;
}

std::size_t ProfileData::sample_rows() const {
  std::size_t rows = 0;
  for (const Thread& thread : threads) {
    for (const Samples& samples : thread.streams) rows += samples.size();
    rows += thread.blocks.size();
  }
  return rows;
}

bool ProfileData::is_empty() const {
  return sample_rows() == 0 &&
         std::ranges::all_of(threads, [](const Thread& thread) { return thread.waits.empty(); });
}

std::size_t ProfileData::bytes() const {
  std::size_t sum =
      sizeof *this + stacks.size() * sizeof(StackNode) + locations.size() * sizeof(Location);
  for (const Function& function : functions) {
    sum += sizeof function + function.name.size() + function.url.size() + function.library.size() +
           function.system_name.size();
  }
  for (const CodeMapping& mapping : mappings) {
    sum += sizeof mapping + mapping.path.size() + mapping.build_id.size();
  }
  for (const Process& process : processes)
    sum += sizeof process + process.name.size() + process.subject.size() + process.cgroup.size();
  for (const Thread& thread : threads) {
    sum += sizeof thread + thread.name.size() + thread.waits.size() * sizeof(Wait) +
           thread.blocks.size() * sizeof(Block);
    for (const Samples& samples : thread.streams) sum += sizeof samples + samples.bytes();
  }
  for (const Marker& marker : markers) {
    sum += sizeof marker + marker.name.size() + marker.track.size();
  }
  for (const Counter& counter : counters) {
    sum +=
        sizeof counter + counter.name.size() + counter.readings.size() * sizeof(Counter::Reading);
  }
  for (const Label& label : labels) sum += sizeof label + label.key.size() + label.value.size();
  for (const LabelSet& set : label_sets) sum += sizeof(LabelSet) + set.size() * sizeof(LabelId);
  return sum;
}

std::vector<FunctionId> ProfileData::functions_of(StackId stack) const {
  std::vector<FunctionId> path;
  for (; stack != StackId::idle; stack = (*this)[stack].caller) {
    path.push_back(function_of(stack));
  }
  std::ranges::reverse(path);
  return path;
}

std::string Process::title() const {
  if (name.empty()) return "Process " + std::to_string(pid);
  if (subject.empty()) return name;
  // The kernel cuts a name after this many bytes.
  constexpr std::size_t kLongestName = 15;
  const bool repeats_name =
      subject.starts_with(name) && (subject.size() == name.size() || name.size() == kLongestName ||
                                    subject[name.size()] == ':' || subject[name.size()] == ' ');
  // A program's own title may lack the version in its name, as "php-fpm: pool www" does.
  const std::size_t colon = subject.find(": ");
  const bool abbreviates_name =
      colon != std::string::npos && colon > 0 && name.starts_with(subject.substr(0, colon));
  return repeats_name || abbreviates_name ? subject : name + ' ' + subject;
}

std::string Process::container() const {
  constexpr std::size_t kIdDigits = 64;
  constexpr std::size_t kShortIdDigits = 12;
  std::string_view id;
  std::string_view machine;
  for (std::string_view rest = cgroup; !rest.empty();) {
    std::string_view part = take_until(rest, '/');
    // conmon monitors a container from outside it, in a scope that has the container's id.
    if (part.find("conmon") != part.npos) continue;
    const bool is_scope = take_suffix(part, ".scope");
    const std::string_view digits = part.substr(part.find_last_not_of("0123456789abcdef") + 1);
    if (digits.size() == kIdDigits) {
      id = digits.substr(0, kShortIdDigits);
    } else if (take_prefix(part, is_scope ? "machine-" : "lxc.payload.")) {
      machine = part;
    }
  }
  return std::string(id.empty() ? machine : id);
}

std::string ProfileData::title_of(const Thread& thread) const {
  return (*this)[thread.process].title() + ": " +
         (thread.name.empty() ? "Thread " + std::to_string(thread.tid) : thread.name);
}

Diagnostics ProfileData::notices() const {
  return notices_of(diagnostics, losses, losses.empty() || metrics.empty() ? 0 : sample_count());
}

}  // namespace stackwire
