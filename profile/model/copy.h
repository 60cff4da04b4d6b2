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
  /// If set, the samples that it refuses are left out.
  std::function<bool(const Sample&)> keep;
  /// If set, gives the frame that takes each frame's place.
  std::function<Function(const Function&)> rewrite;
  /// If set, gives the executing line that takes the place of one in a frame as it was.
  std::function<std::uint32_t(const Function&, std::uint32_t)> rewrite_line;
};

/// Adds a finished profile or a draft to `builder`, with only the stacks that its samples use.
/// Samples of a finished profile keep their durations, whichever neighbours are left out.
void copy_into(ProfileBuilder& builder, const Profile& profile, const CopyOptions& options = {});

}  // namespace stackwire
