#pragma once

#include <memory>
#include <span>

#include "profile/model/diagnostic.h"
#include "profile/model/profile.h"

namespace stackwire {

/// A longer name, URL or label is truncated, with a warning.
inline constexpr std::size_t kMaxTextBytes = std::size_t{64} << 10;
/// `ProfileBuilder::metric` throws `Error` if a profile would exceed this.
inline constexpr std::size_t kMaxMetrics = 256;
inline constexpr std::size_t kMaxReleasedBlocks = 100'000;

/// Builds a profile. It interns equal values under one id, accepts samples in any order, and copies
/// every string that it keeps. Its work is charged to the reader's `budget`. It is not thread-safe.
class ProfileBuilder {
 public:
  explicit ProfileBuilder(Clock clock = Clock::own);
  ProfileBuilder(ProfileBuilder&&) noexcept;
  ProfileBuilder& operator=(ProfileBuilder&&) noexcept;
  ~ProfileBuilder();

  /// Returns the metric with this name and unit. If the name already exists with another unit, the
  /// unit is appended to the name, so that the two are never summed.
  MetricId metric(Metric metric);
  /// Sets the metric of the samples that are added without one. It is `cpu` until then.
  void set_usual_metric(MetricId metric) { usual_metric_ = metric; }
  /// Makes the time metric with this name the usual one. It is added to the profile with its first
  /// sample.
  void set_usual_time(std::string_view name) {
    usual_time_ = name;
    usual_metric_.reset();
  }
  MetricId usual_metric();

  FunctionId function(const FunctionView& function);
  MappingId mapping(CodeMapping mapping);
  LocationId location(const Location& location);

  /// `callee` called from `caller`. An outermost frame has `StackId::idle` as its caller.
  StackId stack(StackId caller, LocationId callee);
  /// Pushes a frame of which only the function, and perhaps the line, is known.
  StackId stack(StackId caller, FunctionId callee, std::uint32_t line = 0);
  /// Interns a complete stack, or one whose root is `(truncated)`.
  StackId stack(std::span<const FunctionId> innermost_first, bool truncated);
  /// For formats that give each sample a line apart from its stack: `stack` with its innermost
  /// frame on that line. An idle stack, or the line 0, changes nothing.
  StackId at_line(StackId stack, std::uint32_t line);
  /// Appends a leaf frame named after the VM tag, for a sample taken while the runtime was running
  /// its own native code. That frame gets the self time.
  StackId with_exit_frame(StackId stack, std::string_view vm_tag);

  LabelId label(Label label);
  LabelSetId label_set(LabelSet labels);
  /// `set` with one more label, or `set` itself if the value is empty.
  LabelSetId with_label(LabelSetId set, std::string_view key, std::string_view value);

  /// The last process added with this pid, or a new one.
  ProcessIndex process(std::int64_t pid);
  /// Adds a process that is distinct from any other with the same pid.
  ProcessIndex add_process(std::int64_t pid);
  /// The thread with this id, or a new one with this pacing.
  ThreadIndex thread(ProcessIndex process, std::uint64_t tid, Pacing pacing);
  /// Sets the name, unless the new one is empty.
  void set_name(ProcessIndex process, std::string_view name);
  void set_name(ThreadIndex thread, std::string_view name);
  void set_subject(ProcessIndex process, std::string_view subject);
  void set_cgroup(ProcessIndex process, std::string_view cgroup);
  void set_nominal_period(ThreadIndex thread, Duration period);

  /// Reserves room: the thread will have about this many samples in the usual metric.
  void expect_samples(ThreadIndex thread, std::size_t count);
  /// A sample whose time is beyond `kMaxTime` is counted as lost. If the metric is not a time, the
  /// sample needs a value.
  void add_sample(ThreadIndex thread, MetricId metric, const Sample& sample);
  void add_sample(ThreadIndex thread, const Sample& sample) {
    add_sample(thread, usual_metric_ ? *usual_metric_ : usual_metric(), sample);
  }
  /// Adds samples of the usual metric that have only a time and a stack, several times as fast as
  /// `add_sample` does. The times must be within `kMaxTime`.
  void add_samples(ThreadIndex thread, std::span<const Timestamp> times,
                   std::span<const StackId> stacks);
  void add_marker(Marker marker);
  /// The continuation of a wait, which has the count 0, is merged into the previous wait if they
  /// match.
  void add_wait(ThreadIndex thread, const Wait& wait);
  /// The source must also add the metrics that its blocks provide. Beyond `kMaxReleasedBlocks`, the
  /// timestamps of released blocks lose resolution.
  void add_block(ThreadIndex thread, Block block);
  /// Widens the time over which the thread's waits are known. `stopped` adds to `Thread::stopped`.
  void watch(ThreadIndex thread, TimeRange range, Duration stopped = {});
  /// Adds the readings to the counter of the same process, name and unit, if there is one.
  void add_counter(Counter counter);

  void set_format(std::string_view format);
  void set_clock(Clock clock);
  void set_pprof_header(std::optional<PprofHeader> header);
  /// A later fingerprint of the same file replaces the earlier one.
  void set_source_fingerprint(std::string_view url, std::string_view fingerprint);
  /// Extends the recording's bounds. `finish` extends them further to include every sample.
  void cover(TimeRange range);
  void lose(std::string_view cause, std::uint64_t count = 1);
  /// Equal diagnostics are kept once.
  void warn(Diagnostic diagnostic);

  /// What has been added so far.
  [[nodiscard]] const Batch& draft() const { return profile_; }
  Batch take_batch() && { return std::move(profile_); }
  Profile finish() &&;

 private:
  struct Indexes;

  std::string_view bounded(std::string_view text);
  void bound(std::string& text) { text.resize(bounded(text).size()); }
  Samples& stream(ThreadIndex thread, MetricId metric);
  /// Adds the metric `wait`, and gives each wait a stack and a cause.
  void complete_waits();

  Batch profile_;
  std::string usual_time_{kCpuMetric};
  std::optional<MetricId> usual_metric_;
  std::unique_ptr<Indexes> indexes_;
};

}  // namespace stackwire
