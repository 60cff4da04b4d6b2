#pragma once

#include <memory>
#include <span>

#include "profile/model/profile.h"

namespace stackwire {

/// A longer name, URL or tag is cut, with a warning.
inline constexpr std::size_t kMaxTextBytes = std::size_t{64} << 10;

/// The one way to make a profile. It interns functions, stacks and tags, takes samples in any
/// order, and copies every string that it keeps. Not thread-safe.
class ProfileBuilder {
 public:
  explicit ProfileBuilder(Clock clock = Clock::own);
  ProfileBuilder(ProfileBuilder&&) noexcept;
  ProfileBuilder& operator=(ProfileBuilder&&) noexcept;
  ~ProfileBuilder();

  FunctionId function(const FunctionView& function);
  TagId tag(std::string_view name);

  /// `callee` called from `caller`. An outermost frame has `StackId::idle` as its caller.
  StackId stack(StackId caller, FunctionId callee);
  /// A whole stack, or one that hangs under `(truncated)`.
  StackId stack(std::span<const FunctionId> innermost_first, bool truncated);
  /// The stack of a sample taken while the runtime had left its own code: a leaf named after the
  /// VM tag takes the self time.
  StackId with_exit_frame(StackId stack, std::string_view vm_tag);

  /// The last process added with this pid, or a new one.
  ProcessIndex process(std::int64_t pid);
  /// A new process, apart from any other with the same pid.
  ProcessIndex add_process(std::int64_t pid);
  /// The thread with this id, or a new one with this pacing.
  ThreadIndex thread(ProcessIndex process, std::uint64_t tid, Pacing pacing);
  /// An empty name leaves the present one.
  void set_name(ProcessIndex process, std::string_view name);
  void set_name(ThreadIndex thread, std::string_view name);
  void set_nominal_period(ThreadIndex thread, Duration period);

  /// For speed alone: the thread will have about this many samples in all.
  void expect_samples(ThreadIndex thread, std::size_t count);
  /// A sample whose time is beyond `kMaxTime` is counted as lost.
  void add_sample(ThreadIndex thread, const Sample& sample);
  void add_marker(Marker marker);
  void add_wait(ThreadIndex thread, const Wait& wait);
  /// Widens the time over which the thread's waits are known.
  void watch(ThreadIndex thread, TimeRange range);

  void set_format(std::string_view format);
  void set_clock(Clock clock);
  /// Widens the recording's bounds. They always come to hold every sample.
  void cover(TimeRange range);
  void lose(std::string_view cause, std::uint64_t count = 1);
  /// The same sentence is kept once.
  void warn(std::string_view sentence);

  /// What has been added so far: unsorted, and with no durations decided.
  [[nodiscard]] const Profile& draft() const { return profile_; }
  Profile finish() &&;

 private:
  struct Indexes;

  std::string_view bounded(std::string_view text);
  void settle_bounds();

  Profile profile_;
  std::unique_ptr<Indexes> indexes_;
};

}  // namespace stackwire
