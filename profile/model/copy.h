#pragma once

#include <functional>
#include <map>
#include <vector>

#include "profile/model/builder.h"

namespace stackwire {

/// A function, and the line that it is executing.
struct NamedFrame {
  Function function;
  std::uint32_t line = 0;
};

struct CopyOptions {
  /// If set, only this range is copied. It is on the clock of the source profile.
  std::optional<TimeRange> window;
  /// Added to every time.
  Duration shift{};
  /// Whether a process stays apart from one with the same pid that the builder already has.
  bool processes_apart = false;
  /// If set, the other metrics are left out.
  std::optional<MetricId> only_metric;
  /// If set, the threads or samples for which these return false are left out.
  std::function<bool(ThreadIndex)> keep_thread;
  std::function<bool(const Sample&)> keep;
  /// If set, returns the replacement for each function.
  std::function<Function(const Function&)> rewrite;
  /// If set, returns the new line of a location, given the original function and location.
  std::function<std::uint32_t(const Function&, const Location&)> rewrite_line;
  /// If set, returns the frames that replace a location: a function, and then those inlined into
  /// it. An empty result keeps the location.
  std::function<std::vector<NamedFrame>(const Location&)> rename;
};

/// Copies individual stacks and label sets from a profile into a builder. The profile must not
/// change meanwhile.
class StackCopier {
 public:
  /// Only the options `rewrite`, `rewrite_line` and `rename` apply.
  StackCopier(ProfileBuilder& builder, const ProfileData& profile, CopyOptions options = {});

  StackId copy_stack(StackId stack);
  LabelSetId copy_labels(LabelSetId set);

 private:
  MappingId copy_mapping(MappingId mapping);
  FunctionId copy_function(FunctionId function);
  LocationId copy_location(LocationId id);
  StackId push_location(StackId caller, LocationId id);

  ProfileBuilder& builder_;
  const ProfileData& profile_;
  CopyOptions options_;
  // These tables map the profile's ids to the builder's.
  std::vector<MappingId> mappings_;
  std::vector<std::optional<FunctionId>> functions_;
  std::vector<std::optional<LocationId>> locations_;
  std::vector<StackId> stacks_;
  std::vector<LabelSetId> label_sets_;
  std::vector<StackId> uncopied_;
  std::map<LocationId, std::vector<LocationId>> renamed_;
};

/// Adds a finished profile or a batch to `builder`, with only the stacks that its samples use.
/// Samples of a finished profile keep their durations, whichever neighbours are left out.
void copy_into(ProfileBuilder& builder, const ProfileData& profile,
               const CopyOptions& options = {});

/// An empty builder with the clock, format and pprof header of `profile`.
ProfileBuilder builder_like(const ProfileData& profile);

}  // namespace stackwire
