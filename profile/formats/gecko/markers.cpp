#include "profile/base/budget.h"
#include "profile/formats/gecko/content.h"

namespace stackwire::gecko {
namespace {

enum class Phase : std::uint8_t { instant, interval, start, end };

struct Moment {
  Phase phase = Phase::instant;
  std::optional<double> start, end;
};

Moment moment_of(const Table& markers, std::size_t row, const Payload& payload) {
  if (const std::size_t phase = markers["phase"].index(row); phase <= 3) {
    return {static_cast<Phase>(phase), markers["startTime"].number(row),
            markers["endTime"].number(row)};
  }
  const std::optional<double> time = markers["time"].number(row);
  if (payload.start && payload.end) return {Phase::interval, payload.start, payload.end};
  if (payload.interval == "start") return {Phase::start, time};
  if (payload.interval == "end") return {Phase::end, std::nullopt, time};
  return {Phase::instant, time};
}

/// Returns the marker's track, or an empty view if the marker is not kept. A major collection spans
/// its slices and the work between them, so it has its own track.
std::string_view track_of(std::string_view name, const Payload& payload) {
  if (payload.type == "UserTiming") return "User timing";
  if (name == "GCMinor" || name == "GCSlice" || name == "CCSlice") return "Garbage collection";
  if (name == "GCMajor" || name == "CC") return "Incremental collection";
  return {};
}

}  // namespace

std::vector<TimedMarker> kept_markers(const Table& markers,
                                      const std::vector<std::string_view>& strings) {
  const auto string = [&](std::size_t index) {
    return index < strings.size() ? strings[index] : "";
  };
  std::vector<TimedMarker> kept;
  std::map<std::string_view, std::vector<double>> started;
  for (std::size_t row = 0; row < markers.rows(); ++row) {
    const Payload payload = markers.payload(row);
    std::string_view name = string(markers["name"].index(row));
    const std::string_view track = track_of(name, payload);
    if (track.empty()) continue;
    if (payload.type == "UserTiming")
      name = payload.name_index ? string(*payload.name_index) : payload.name;

    auto [phase, start, end] = moment_of(markers, row, payload);
    budget::spend_bytes(name.size());
    std::vector<double>& open = started[name];
    if (phase == Phase::start) {
      if (start) open.push_back(*start);
      continue;
    }
    if (phase == Phase::instant) end = start;
    if (phase == Phase::end) {
      if (open.empty()) continue;  // It began before the recording.
      start = open.back();
      open.pop_back();
    }
    if (start && end) kept.push_back({name, track, *start, *end});
  }
  return kept;
}

}  // namespace stackwire::gecko
