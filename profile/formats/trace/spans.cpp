#include "profile/formats/trace/spans.h"

#include "profile/formats/input/parsing.h"
#include "profile/formats/to_samples/headings.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kOnlySpans{
    "only_spans",
    "The trace has spans but no samples, so these times are wall-clock time and include waiting."};

}  // namespace

void TraceSpans::Args::read_field(std::string_view key, json::Value value) {
  if (key == "avg ms") has_average = true;
  if (key == "filename") file = json::text(value);
  if (key == "line") line = static_cast<std::uint32_t>(std::max(json::int32_or(value, 0), 0));
}

SpanList::Frame TraceSpans::frame_of(const TraceEvent& event, const Args& args,
                                     ThreadIdentity& identity) {
  if (read_heading(event.name, identity)) return {};
  // dotnet-trace gives every event this category.
  const bool by_dotnet = event.category == "sampleEvent";
  if (by_dotnet && read_dotnet_heading(event.name, identity)) return {};
  if (is_dotnet_marker(event.name)) {
    by_dotnet_ = true;
    return {.labels = builder_.with_label(LabelSetId::none, kVmTagKey, event.name)};
  }
  return {builder_.function(
              {.kind = args.file || by_dotnet ? FunctionKind::script : FunctionKind::label,
               .name = event.name,
               .url = args.file.value_or("")}),
          args.file ? args.line : 0};
}

void TraceSpans::add(const TraceEvent& event, const Args& args) {
  // LLVM's -ftime-trace repeats each kind of span as a sum, on a thread that it makes up.
  if (args.has_average && event.name.starts_with("Total ")) return;
  const Duration length = event.length.value_or(Duration{});
  if (!event.time || length < Duration{} || (event.phase == "X" && !event.length)) {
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
  const SpanList::Frame frame = frame_of(event, args, track.identity);
  if (event.phase == "B") {
    track.spans.begin(time, frame);
  } else {
    track.spans.add({{time, time + length}, frame});
  }
}

void TraceSpans::finish(TraceAnnotations& annotations) {
  if (tracks_.empty()) return;
  builder_.set_clock(Clock::own);
  if (by_dotnet_) {
    note_dotnet_waits(builder_);
  } else {
    builder_.warn(kOnlySpans());
  }
  for (auto& [key, track] : tracks_) {
    const ThreadIndex thread =
        annotations.thread(key.first, track.identity.tid.value_or(key.second), Pacing::stated);
    builder_.set_name(thread, track.identity.thread_name);
    builder_.set_name(builder_.draft()[thread].process, track.identity.process_name);
    track.spans.move_into(builder_, thread, last_);
  }
}

}  // namespace stackwire
