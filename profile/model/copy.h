#pragma once

#include <functional>

#include "profile/model/builder.h"

namespace stackwire {

struct CopyOptions {
  /// Only this part is copied. It is on the clock of the profile that is copied.
  std::optional<TimeRange> window;
  /// Added to every time.
  Duration shift{};
  /// Whether a process stays apart from one with the same pid that the builder already has.
  bool processes_apart = false;
  /// If set, the other metrics are left out.
  std::optional<MetricId> only_metric;
  /// If set, the threads or the samples that they refuse are left out.
  std::function<bool(ThreadIndex)> keep_thread;
  std::function<bool(const Sample&)> keep;
  /// If set, gives the function that takes each function's place.
  std::function<Function(const Function&)> rewrite;
  /// If set, gives the line that takes the place of a location's, from both as they were before.
  std::function<std::uint32_t(const Function&, const Location&)> rewrite_line;
};

/// Adds a finished profile or a draft to `builder`, with only the stacks that its samples use.
/// Samples of a finished profile keep their durations, whichever neighbours are left out.
void copy_into(ProfileBuilder& builder, const Profile& profile, const CopyOptions& options = {});

/// An empty builder with the clock, format and header of `profile`, to copy that into.
ProfileBuilder builder_like(const Profile& profile);

}  // namespace stackwire
