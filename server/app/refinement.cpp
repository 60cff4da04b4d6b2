#include "server/app/refinement.h"

#include "profile/query/fibers.h"
#include "profile/query/unnamed_code.h"
#include "server/files/local_sources.h"
#include "server/system/read_file.h"

namespace stackwire::app {

Refinement::Refinement(const InputOptions& options)
    : filter_(options.filter), by_fiber_(options.by_fiber) {
  for (const std::string& path : options.source_maps) {
    source_maps_.push_back(SourceMap::parse(path, read_file(path)));
  }
}

Profile Refinement::rewrite(Profile profile) const {
  if (!source_maps_.empty()) profile = with_sources_restored(profile, source_maps_);
  for (Diagnostic& diagnostic : source_diagnostics(profile))
    add_once(profile.diagnostics, std::move(diagnostic));
  warn_of_unnamed_code(profile);
  if (!by_fiber_) return profile;
  // The filters come first: they name the real threads, and decide which fibers are the busiest.
  if (const Selection part(profile, filter_); !part.is_whole()) profile = part.copy();
  return by_fiber(std::move(profile));
}

Selection Refinement::select(const Profile& rewritten) const {
  return {rewritten, by_fiber_ ? Filter{.metric = filter_.metric} : filter_};
}

Profile Refinement::apply(Profile profile) const {
  profile = rewrite(std::move(profile));
  const Selection part = select(profile);
  return part.is_whole() ? std::move(profile) : part.copy();
}

Profile Refinement::apply_to_recording(Profile profile) const {
  if (filter_.metric.empty() || profile.find_metric(metric_of_event(filter_.metric)))
    return apply(std::move(profile));
  constexpr DiagnosticKind kMetricNotRecorded{
      "metric_not_recorded", "The metric {} was asked for, but the {} source records {}."};
  profile.diagnostics.push_back(
      kMetricNotRecorded(filter_.metric, profile.format, profile[profile.default_metric()].name));
  Refinement of_any_metric = *this;
  of_any_metric.filter_.metric.clear();
  return of_any_metric.apply(std::move(profile));
}

}  // namespace stackwire::app
