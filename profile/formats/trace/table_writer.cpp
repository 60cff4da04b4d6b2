#include "profile/formats/trace/table_writer.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "profile/base/json_text.h"
#include "profile/formats/trace/blocks.h"
#include "profile/formats/trace/events.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {
namespace {

/// Whether the locations have more than DevTools' keys can hold: a function for each frame, and a
/// line for the innermost frame.
bool has_more_than_leaf_lines(const Profile& profile) {
  bool has_lines = false;
  for (const Location& location : profile.locations) {
    if (location != Location{location.function, location.line}) return true;
    has_lines |= location.line != 0;
  }
  return has_lines && std::ranges::any_of(profile.stacks, [&](const StackNode& node) {
           return node.caller != StackId::idle && profile.location_of(node.caller).line != 0;
         });
}

/// Whether the labels have more than a chunk's tag keys can hold: one string for each tag.
bool has_more_than_tags(const Profile& profile) {
  const auto is_tag = [](const Label& label) {
    return !label.number_unit && !label.value.empty() &&
           std::ranges::count(kTagKeys, label.key, &TagKey::key) > 0;
  };
  const auto repeats_key = [&](const LabelSet& set) {
    return std::ranges::adjacent_find(
               set, {}, [&](LabelId id) -> auto& { return profile[id].key; }) != set.end();
  };
  return !std::ranges::all_of(profile.labels, is_tag) ||
         std::ranges::any_of(profile.label_sets, repeats_key);
}

/// Addresses are text, because DevTools would round a number above 2^53 when it saves the trace.
std::string mapping_json(const CodeMapping& mapping) {
  return json_text({{"path", mapping.path},
                    {"buildId", mapping.build_id},
                    {"start", std::to_string(mapping.start)},
                    {"end", std::to_string(mapping.end)},
                    {"fileOffset", std::to_string(mapping.file_offset)},
                    {"hasFunctions", mapping.has_functions},
                    {"hasFiles", mapping.has_files},
                    {"hasLines", mapping.has_lines},
                    {"hasInlines", mapping.has_inlines}});
}

std::string label_set_json(const Profile& profile, LabelSetId set) {
  OrderedJson labels = OrderedJson::array();
  for (const LabelId id : profile[set]) {
    const auto& [key, value, unit] = profile[id];
    labels.push_back(OrderedJson::array({key, value}));
    if (unit) labels.back().push_back(*unit);
  }
  return json_text(labels);
}

}  // namespace

TraceTableWriter::TraceTableWriter(const TimeChart& chart, const TraceLayout& layout)
    : chart_(chart),
      profile_(chart.profile()),
      layout_(layout),
      chunks_need_stacks_(chart.shows_real_time() && has_more_than_leaf_lines(profile_)),
      chunks_need_labels_(chart.shows_real_time() && has_more_than_tags(profile_)) {
  for (const ThreadIndex thread : chart.selection().threads()) use_entries_of(thread);
  number_entries();
}

bool TraceTableWriter::is_in_chunks(ThreadIndex thread, MetricId metric) const {
  return chart_.shows_real_time() && metric == chart_.metric_of(thread);
}

void TraceTableWriter::use_entries_of(ThreadIndex thread) {
  const Selection& selection = chart_.selection();
  for (const MetricId metric : selection.kept_metrics()) {
    const bool stacks = chunks_need_stacks_ || !is_in_chunks(thread, metric);
    const bool labels = chunks_need_labels_ || !is_in_chunks(thread, metric);
    if ((!stacks && !labels) || !selection.is_stream(thread, metric)) continue;
    selection.for_each_sample(thread, metric, [&](const Sample& sample) {
      if (stacks && sample.stack != StackId::idle) stacks_.use(sample.stack);
      if (labels && sample.labels != LabelSetId::none) label_sets_.use(sample.labels);
    });
  }
  const auto use_entries = [this](const auto& row) {
    if (row.stack != StackId::idle) stacks_.use(row.stack);
    if (row.labels != LabelSetId::none) label_sets_.use(row.labels);
  };
  std::ranges::for_each(selection.waits(thread), use_entries);
  std::ranges::for_each(written_blocks(selection, thread), use_entries);
}

void TraceTableWriter::number_entries() {
  // A caller's id is below its callees', so one pass downwards finds all that are used.
  for (std::size_t i = stacks_.end(); i-- > 1;) {
    if (stacks_.of(StackId(i)) == 0) continue;
    const auto [caller, location] = profile_.stacks[i];
    if (caller != StackId::idle) stacks_.use(caller);
    locations_.use(location);
    functions_.use(profile_[location].function);
  }
  for (std::size_t i = 1; i < profile_.mappings.size(); ++i) mappings_.use(MappingId(i));
  mappings_.assign();
  functions_.assign();
  locations_.assign();
  stacks_.assign();
  label_sets_.assign();
}

template <class Id, class WriteRow>
OutputGenerator TraceTableWriter::rows_of(std::string_view table, const Numbering<Id>& used,
                                          WriteRow write_row) {
  JsonWriter event;
  std::string text;
  for (std::size_t i = 0; i < used.end(); ++i) {
    const std::uint32_t number = used.of(Id(i));
    if (number == 0) continue;
    if (text.empty()) {
      event = open_trace_event({.name = "stackwire_table"});
      event.key("stackwire").open_object().key("first").number(number).key(table).open_array();
      text = event.take();
    } else {
      text += ',';
    }
    write_row(text, Id(i));
    if (text.size() >= kPieceBytes || i + 1 == used.end())
      co_yield std::exchange(text, {}) + event.finish();
  }
}

OutputGenerator TraceTableWriter::table_events(CallFrames& frames) const {
  const auto write_location = [this](std::string& text, LocationId id) {
    const Location& place = profile_[id];
    append_numbers(
        text, std::array<std::int64_t, kNumbersInLocation>{
                  functions_.of(place.function), place.line, place.column, place.inlined ? 1 : 0,
                  mappings_.of(place.mapping), static_cast<std::uint32_t>(place.address >> 32),
                  static_cast<std::uint32_t>(place.address)});
  };
  // Most stacks come right after their caller, so the distance to the caller has fewer digits than
  // its row number.
  const auto write_stack = [this](std::string& text, StackId id) {
    const auto [caller, location] = profile_[id];
    append_numbers(text, std::array<std::int64_t, kNumbersInStack>{
                             stacks_.of(id) - stacks_.of(caller), locations_.of(location)});
  };
  std::array tables = {
      rows_of("mappings", mappings_,
              [this](std::string& text, MappingId id) { text += mapping_json(profile_[id]); }),
      rows_of("functions", functions_,
              [&frames](std::string& text, FunctionId id) { text += frames.json(id, false); }),
      rows_of("locations", locations_, write_location), rows_of("stacks", stacks_, write_stack),
      rows_of("labelSets", label_sets_,
              [this](std::string& text, LabelSetId id) { text += label_set_json(profile_, id); })};
  for (OutputGenerator& table : tables) {
    while (auto event = table.next()) co_yield std::move(*event);
  }
}

OutputGenerator TraceTableWriter::sample_events(ThreadIndex thread) const {
  constexpr std::size_t kSamplesInAnEvent = 4000;
  const TraceLayout::Track& track = layout_.track(thread);
  const std::vector<MetricId> metrics = chart_.selection().kept_metrics();
  for (std::size_t number = 0; number < metrics.size(); ++number) {
    if (is_in_chunks(thread, metrics[number]) ||
        !chart_.selection().is_stream(thread, metrics[number]))
      continue;
    Samples samples;
    chart_.selection().for_each_sample(thread, metrics[number],
                                       [&](const Sample& sample) { samples.push_back(sample); });
    for (std::size_t first = 0; first < samples.size(); first += kSamplesInAnEvent) {
      std::vector<std::int64_t> rows;
      std::int64_t time = 0;
      for (std::size_t i = first; i < std::min(first + kSamplesInAnEvent, samples.size()); ++i) {
        const Sample sample = samples[i];
        const std::int64_t start = layout_.time(sample.time);
        const std::array<std::int64_t, kNumbersInSample> row = {
            start - std::exchange(time, start),
            layout_.time(sample.end()) - start,
            stack_number(sample.stack),
            static_cast<std::int64_t>(sample.count),
            sample.weight(),
            label_set_number(sample.labels),
            sample.repaired ? 1 : 0};
        rows.insert(rows.end(), row.begin(), row.end());
      }
      JsonWriter out =
          open_trace_event({.name = "thread_samples", .pid = track.pid, .tid = track.tid});
      out.key("stackwire").open_object().key("metric").value(number);
      co_yield out.key("samples").numbers(rows).finish();
    }
  }
}

}  // namespace stackwire
