#include "profile/formats/trace/spans.h"

#include "profile/formats/reading/parsing.h"

namespace stackwire {

void TraceSpans::Place::read_field(std::string_view key, json::Value value) {
  if (key == "filename") file = json::text(value);
  if (key == "line") line = static_cast<std::uint32_t>(std::max(json::int32_or(value, 0), 0));
}

void TraceSpans::add(const TraceEvent& event, const Place& place) {
  const Duration length = event.length.value_or(Duration{});
  if (!event.time || length < Duration{}) {
    builder_.lose(loss::kBadRecord);
    return;
  }
  const Timestamp time(*event.time);
  last_ = std::max(last_, time + length);
  Track& track = tracks_[{event.pid, event.tid}];
  if (event.phase == "E") {
    track.spans.end(time);
    return;
  }
  std::optional<FunctionId> frame;
  if (!read_heading(event.name, track.identity)) {
    frame = builder_.function({.kind = place.file ? FunctionKind::script : FunctionKind::label,
                               .name = event.name,
                               .url = place.file.value_or("")});
  }
  const std::uint32_t line = place.file ? place.line : 0;
  if (event.phase == "B") {
    track.spans.begin(time, frame, line);
  } else {
    track.spans.add({{time, time + length}, frame, line});
  }
}

void TraceSpans::finish(TraceAnnotations& annotations) {
  if (tracks_.empty()) return;
  builder_.set_clock(Clock::own);
  builder_.warn("The trace has spans and no samples, so there are times and no sample counts.");
  for (auto& [key, track] : tracks_) {
    const ThreadIndex thread =
        annotations.thread(key.first, track.identity.tid.value_or(key.second), Pacing::stated);
    builder_.set_name(thread, track.identity.thread_name);
    track.spans.move_into(builder_, thread, last_);
  }
}

}  // namespace stackwire
