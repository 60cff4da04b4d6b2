#pragma once

#include "profile/formats/source_map/source_map.h"
#include "profile/query/selection.h"
#include "server/app/options.h"

namespace stackwire::app {

/// Applies a command's source maps, fiber tracks and filters to a profile that was read or
/// recorded.
class Refinement {
 public:
  /// Reads the source maps.
  explicit Refinement(const InputOptions& options);

  /// Applies the options that change a profile: source maps, and a track for each fiber.
  [[nodiscard]] Profile rewrite(Profile profile) const;
  /// Applies the filters to the result of `rewrite`.
  [[nodiscard]] Selection select(const Profile& rewritten) const;
  /// Rewrites and filters a profile, and returns a profile that owns its data.
  [[nodiscard]] Profile apply(Profile profile) const;

  /// Like `apply`, but a metric that the source lacks gives a warning, so the recording is kept.
  [[nodiscard]] Profile apply_to_recording(Profile profile) const;

 private:
  Filter filter_;
  std::vector<SourceMap> source_maps_;
  bool by_fiber_;
};

}  // namespace stackwire::app
