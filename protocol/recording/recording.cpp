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
  if (service_.refine) {
    for (Profile& part : parts) part = service_.refine(std::move(part));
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
    // A file was recorded at another time, so a marker of now is moved to its nearer edge.
    const Timestamp time = std::clamp(marker.time.start, profile.start(), profile.end());
    marker.time = {time, time};
    profile.markers.push_back(std::move(marker));
  }
  std::ranges::stable_sort(profile.markers, {}, [](const Marker& m) { return m.time.start; });
  if (live && profile.is_empty()) {
    profile.diagnostics.push_back(kRecordingWithoutSamples());
  }
  service_.log_diagnostics(profile.notices());
  return std::make_shared<const Profile>(std::move(profile));
}

}  // namespace stackwire
