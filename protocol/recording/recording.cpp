#include "protocol/recording/recording.h"

#include <algorithm>

#include "profile/base/error.h"
#include "profile/model/merge.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kRecordingWithoutSamples{
    "recording_without_samples",
    "The recording has no samples. The program was asleep or had exited, or the recording was too "
    "short."};

bool has_diagnostic(const Profile& profile, std::string_view code) {
  return std::ranges::find(profile.diagnostics, code, &Diagnostic::code) !=
         profile.diagnostics.end();
}

/// A source whose program dies is also absent from then on. The warning about the failure covers
/// both, and the loss counts and the markers stay. `part` is the profile of one source.
void drop_absence_after_failure(Profile& part) {
  if (!has_diagnostic(part, loss::kSourceFailed)) return;
  std::erase_if(part.diagnostics, [](const Diagnostic& diagnostic) {
    return diagnostic.code == loss::kSourceAbsent;
  });
}

}  // namespace

Recording::Recording(const Service& service, const Target& target, std::shared_ptr<Windows> windows)
    : service_(service), target_(target), windows_(std::move(windows)) {
  service.targets.open(target, windows_);
}

Recording::Recording(const Service& service, const Target& target, AskedInterval interval)
    : Recording(service, target,
                std::make_shared<Windows>(interval, service.max_rows, Purpose::any)) {
  started().block();
  begin();
}

std::shared_ptr<Recording> Recording::request_start(const Service& service, const Target& target,
                                                    AskedInterval interval, Purpose purpose) {
  return std::make_shared<Recording>(
      Recording(service, target, std::make_shared<Windows>(interval, service.max_rows, purpose)));
}

Effort Recording::effort_to_begin() const {
  const std::size_t kept = windows_->bytes();
  return kept == 0 ? Effort::quick : effort_for(kept);
}

void Recording::begin() {
  const std::optional<std::string> failure = windows_->begin();
  if (failure && target_.files.empty()) throw Error(*failure);
}

void Recording::mark(std::string name, std::string track) {
  const Timestamp now = monotonic_now();
  markers_.push_back({std::move(name), std::move(track), {now, now}});
}

std::size_t Recording::rows() const {
  std::size_t rows = windows_->rows();
  for (const auto& file : target_.files) rows += file->sample_rows();
  return rows;
}

std::shared_ptr<const Profile> Recording::finish() && {
  request_stop().block();
  return take();
}

SourceWait Recording::request_stop(const SourceWait& delivered) {
  windows_->end(delivered);
  return delivered;
}

SourceWait Recording::request_flush() {
  SourceWait delivered(kStopTimeout);
  windows_->flush(delivered);
  return delivered;
}

Profile Recording::joined(std::vector<Profile> parts) const {
  for (Profile& part : parts) {
    drop_absence_after_failure(part);
    if (service_.refine) part = service_.refine(std::move(part));
  }
  for (const auto& file : target_.files) parts.push_back(*file);
  return merge(std::move(parts));
}

std::shared_ptr<const Profile> Recording::take() {
  if (target_.excerpt) return target_.excerpt();
  std::vector<Profile> parts = windows_->take();
  const bool live = !parts.empty();
  if (!live && target_.files.size() == 1 && markers_.empty()) return target_.files.front();
  Profile profile = joined(std::move(parts));

  for (Marker& marker : markers_) {
    // A file was recorded at another time, so the marker is clamped to the profile's time range.
    const Timestamp time = std::clamp(marker.time.start, profile.start(), profile.end());
    marker.time = {time, time};
    profile.markers.push_back(std::move(marker));
  }
  std::ranges::stable_sort(profile.markers, {}, [](const Marker& m) { return m.time.start; });
  // A failed or absent source already has a warning that explains an empty recording.
  const bool is_explained =
      has_diagnostic(profile, loss::kSourceFailed) || has_diagnostic(profile, loss::kSourceAbsent);
  if (live && profile.is_empty() && !is_explained)
    profile.diagnostics.push_back(kRecordingWithoutSamples());
  service_.log_diagnostics(profile.notices());
  return std::make_shared<const Profile>(std::move(profile));
}

}  // namespace stackwire
