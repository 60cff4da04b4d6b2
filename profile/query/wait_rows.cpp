#include "profile/query/wait_rows.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "profile/base/scanning.h"
#include "profile/query/ender_activity.h"
#include "profile/query/function_names.h"
#include "profile/query/wait_importance.h"

namespace stackwire {
namespace {

/// A pool may wait for work in several places, whose depths differ by up to this.
constexpr std::uint32_t kFramesOfDispatch = 4;

/// What the labels of a wait say.
struct WaitLabels {
  std::optional<WaitCause> cause;
  std::string object;
  PeerState peer = PeerState::unknown;
  std::string task, holder, holder_function;
};

WaitLabels read_wait_labels(const Profile& profile, LabelSetId set) {
  const std::string object = profile.label_value(set, kObjectKey);
  // The kernel's names for a pipe and a pair of sockets, such as "pipe:[7]", repeat the cause.
  std::string_view inode = object;
  const bool is_inode =
      (take_prefix(inode, "pipe:[") || take_prefix(inode, "socket:[")) && take_suffix(inode, "]");
  return {parse_wait_cause(profile.label_value(set, kCauseKey)),
          is_inode ? '#' + std::string(inode) : object,
          peer_state_of(profile, set),
          profile.label_value(set, kTaskKey),
          profile.label_value(set, kHolderKey),
          profile.label_value(set, kHolderFunctionKey)};
}

WaitRow described(const Profile& profile, const Wait& wait, const WaitLabels& labels,
                  const EnderActivity& activity) {
  return {
      .cause = labels.cause ? *labels.cause
                            : cause_in_frames(profile, wait.stack).value_or(WaitCause::other),
      .object = labels.object,
      .is_unanswered = labels.peer == PeerState::unanswered,
      .ender = wait.ended_by ? name_of_thread(profile, *wait.ended_by) : labels.holder,
      .ender_function = wait.ended_by ? activity.main_function(profile) : labels.holder_function};
}

std::vector<Wait> samples_as_waits(const Selection& selection, ThreadIndex thread,
                                   MetricId metric) {
  std::vector<Wait> waits;
  selection.for_each_sample(thread, metric, [&](const Sample& sample) {
    if (sample.stack == StackId::idle) return;
    waits.push_back(
        {.time = {sample.time, sample.time + Duration(sample.weight())},
         .stack = sample.stack,
         .labels = sample.labels,
         .count = static_cast<std::uint32_t>(std::min<std::uint64_t>(sample.count, UINT32_MAX))});
  });
  return waits;
}

bool has_tasks(const Profile& profile, ProcessIndex process) {
  const std::optional<MetricId> metric = profile.find_metric(kAwaitMetric);
  return metric && std::ranges::any_of(profile.threads, [&](const Thread& thread) {
           return thread.process == process && !thread.samples(*metric).empty();
         });
}

/// Adds up the waits of one thread, or of the tasks that are stored with it.
class RowSums {
 public:
  RowSums(const Selection& selection, ThreadIndex thread, bool are_tasks)
      : selection_(selection),
        profile_(selection.profile()),
        thread_(thread),
        are_tasks_(are_tasks) {}

  ThreadWaits sum(const std::vector<Wait>& waits) {
    ThreadWaits result;
    result.waits.reserve(waits.size());
    for (const Wait& wait : waits) result.waits.emplace_back(wait, add(wait));
    result.rows.reserve(groups_.size());
    for (const Group& group : groups_) result.rows.push_back(row_of(group));
    return result;
  }

 private:
  struct Group {
    Wait longest;
    WaitPlace place;
    std::uint64_t count = 0;
    Duration time{};
    Duration estimated{};
    EnderActivity activity;
  };

  std::size_t add(const Wait& wait) {
    const auto [entry, has_new_labels] = labels_.try_emplace(wait.labels);
    if (has_new_labels) entry->second = read_wait_labels(profile_, wait.labels);
    const WaitLabels& labels = entry->second;
    const WaitPlace place = places_.of(wait.stack, labels.cause == WaitCause::poll);
    const Location& location = profile_.location_of(place.frame);
    const auto [known, is_new] =
        group_of_.try_emplace({location.function, location.line, labels.cause, labels.object,
                               labels.task, labels.holder, labels.holder_function, wait.ended_by},
                              groups_.size());
    if (is_new) groups_.push_back({wait, place});
    if (!are_tasks_ && labels.cause == WaitCause::condition && place.is_own)
      least_depth_of_condition_ = std::min(least_depth_of_condition_, place.depth);
    Group& group = groups_[known->second];
    if (wait.time.length() > group.longest.time.length()) group.longest = wait;
    group.count += wait.count;
    group.time += wait.time.length();
    if (wait.is_estimated || are_tasks_) group.estimated += wait.time.length();
    group.activity.add(profile_, wait, labels.cause == WaitCause::lock, places_);
    return known->second;
  }

  [[nodiscard]] WaitRow row_of(const Group& group) const {
    const WaitLabels& labels = labels_.at(group.longest.labels);
    const Thread& thread = profile_[thread_];
    const Location& location = profile_.location_of(group.place.frame);
    const Function& function = profile_[location.function];
    WaitRow row = described(profile_, group.longest, labels, group.activity);
    row.waiter =
        are_tasks_ && !labels.task.empty() ? labels.task : name_of_thread(profile_, thread_);
    row.is_task = are_tasks_;
    row.pid = profile_[thread.process].pid;
    row.tid = thread.tid;
    row.function = shown_name(function);
    row.url = function.url;
    row.line = location.line;
    // A wait that began before the selection still counts as one wait.
    row.count = std::max<std::uint64_t>(group.count, 1);
    row.time = group.time;
    row.estimated = group.estimated;
    row.longest_from = group.longest.time.start - profile_.start();
    row.longest_to = group.longest.time.end - profile_.start();
    const TimeRange life = are_tasks_ ? selection_.bounds()
                                      : selection_.watched(thread_).value_or(selection_.bounds());
    row.importance = importance_of(
        row, {.function = function,
              .place = group.place,
              .peer = labels.peer,
              .share_of_life = 1.0 * row.time / std::max(life.length(), Duration(1)),
              .has_tasks = row.cause == WaitCause::poll && has_tasks(profile_, thread.process),
              .is_inside_job = group.place.depth > least_depth_of_condition_ + kFramesOfDispatch});
    return row;
  }

  const Selection& selection_;
  const Profile& profile_;
  ThreadIndex thread_;
  bool are_tasks_;
  WaitPlaces places_{profile_};
  /// Owns the strings that the keys of `group_of_` point to.
  std::unordered_map<LabelSetId, WaitLabels> labels_;
  std::map<
      std::tuple<FunctionId, std::uint32_t, std::optional<WaitCause>, std::string_view,
                 std::string_view, std::string_view, std::string_view, std::optional<ThreadIndex>>,
      std::size_t>
      group_of_;
  std::vector<Group> groups_;
  std::uint32_t least_depth_of_condition_ = UINT16_MAX;
};

}  // namespace

std::string name_of_thread(const Profile& profile, ThreadIndex index) {
  const Thread& thread = profile[index];
  if (thread.name.empty()) return profile.title_of(thread);
  // The processes of a server or a build have one name, and only their titles tell them apart.
  const Process& process = profile[thread.process];
  const bool is_main = std::cmp_equal(thread.tid, process.pid) && thread.name == process.name;
  const auto is_namesake = [&](const Process& other) {
    return &other != &process && other.name == process.name;
  };
  return is_main && !process.subject.empty() && std::ranges::any_of(profile.processes, is_namesake)
             ? process.title()
             : thread.name;
}

ThreadWaits thread_waits(const Selection& selection, ThreadIndex thread) {
  std::vector<Wait> waits = selection.waits(thread);
  std::erase_if(waits, [&](const Wait& wait) { return !selection.passes(wait.as_sample()); });
  // A file without context switches, such as Go's block profile, has its waits as plain samples.
  if (selection.profile()[thread].waits.empty() && selection.metric().name == kWaitMetric)
    waits = samples_as_waits(selection, thread, selection.metric_id());
  return RowSums(selection, thread, false).sum(waits);
}

ThreadWaits task_waits(const Selection& selection, ThreadIndex thread) {
  const std::optional<MetricId> metric = selection.profile().find_metric(kAwaitMetric);
  if (!metric || !selection.profile()[*metric].overlaps() ||
      selection.profile()[thread].samples(*metric).empty())
    return {};
  return RowSums(selection, thread, true).sum(samples_as_waits(selection, thread, *metric));
}

WaitRow describe_wait(const Profile& profile, const Wait& wait) {
  const WaitLabels labels = read_wait_labels(profile, wait.labels);
  WaitPlaces places(profile);
  EnderActivity activity;
  activity.add(profile, wait, labels.cause == WaitCause::lock, places);
  return described(profile, wait, labels, activity);
}

}  // namespace stackwire
