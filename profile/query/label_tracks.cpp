#include <map>
#include <utility>

#include "profile/query/time_chart.h"

namespace stackwire {
namespace {

/// The most label tracks in addition to those of tags. More would push the flame chart out of view.
constexpr std::size_t kMaxOtherTracks = 8;

using SpansByKey = std::map<std::string_view, std::vector<LabelTrack::Span>>;

SpansByKey spans_by_key(const Profile& profile, const Samples& samples) {
  SpansByKey spans_of;
  // A set seldom changes from one sample to the next, so its tracks are looked up once.
  LabelSetId set = LabelSetId::none;
  std::vector<std::pair<LabelId, std::vector<LabelTrack::Span>*>> tracks_of_set;
  for (const Sample sample : samples) {
    if (std::exchange(set, sample.labels) != sample.labels) {
      tracks_of_set.clear();
      for (const LabelId id : profile[set]) {
        // Tasks have tracks of their own.
        if (profile[id].number_unit || profile[id].key == kTaskKey) continue;
        auto* const spans = &spans_of[profile[id].key];
        // A track has room for one value at a time, so a key shows its first.
        if (tracks_of_set.empty() || tracks_of_set.back().second != spans) {
          tracks_of_set.emplace_back(id, spans);
        }
      }
    }
    for (const auto& [label, spans] : tracks_of_set) {
      if (!spans->empty() && spans->back().label == label &&
          spans->back().time.end == sample.time) {
        spans->back().time.end = sample.end();
      } else {
        spans->push_back({label, {sample.time, sample.end()}});
      }
    }
  }
  return spans_of;
}

}  // namespace

std::vector<LabelTrack> label_tracks(TimeChart& chart, ThreadIndex thread) {
  if (chart.profile().labels.empty()) return {};
  const Samples& samples = chart.samples(thread);
  if (!samples.has_labels()) return {};
  SpansByKey spans_of = spans_by_key(chart.profile(), samples);
  std::vector<LabelTrack> tracks;
  for (const auto& [key, title] : kTagKeys) {
    if (auto tag = spans_of.extract(key)) {
      tracks.push_back({std::string(title), std::move(tag.mapped())});
    }
  }
  const std::size_t most = tracks.size() + kMaxOtherTracks;
  const TimeRange whole{samples.front().time, samples.back().end()};
  for (auto& [key, spans] : spans_of) {
    if (spans.front().time == whole || tracks.size() == most) continue;
    tracks.push_back({std::string(key), std::move(spans)});
  }
  return tracks;
}

}  // namespace stackwire
