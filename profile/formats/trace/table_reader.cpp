#include "profile/formats/trace/table_reader.h"

#include <algorithm>

#include "profile/formats/cpuprofile/v8_nodes.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {
namespace {

CodeMapping read_mapping(json::Value object) {
  CodeMapping mapping;
  json::for_each_field(object, [&](std::string_view key, json::Value value) {
    if (key == "path") mapping.path = json::text(value).value_or("");
    if (key == "buildId") mapping.build_id = json::text(value).value_or("");
    if (key == "start") mapping.start = json::identifier(value).value_or(0);
    if (key == "end") mapping.end = json::identifier(value).value_or(0);
    if (key == "fileOffset") mapping.file_offset = json::identifier(value).value_or(0);
    if (key == "hasFunctions") mapping.has_functions = json::is_true(value);
    if (key == "hasFiles") mapping.has_files = json::is_true(value);
    if (key == "hasLines") mapping.has_lines = json::is_true(value);
    if (key == "hasInlines") mapping.has_inlines = json::is_true(value);
  });
  return mapping;
}

std::optional<FunctionId> read_table_function(json::Value object, ProfileBuilder& builder) {
  V8CallFrame call;
  json::for_each_field(
      object, [&](std::string_view key, json::Value value) { call.read_field(key, value); });
  return call.intern(builder);
}

}  // namespace

std::vector<std::int64_t> read_integers(json::Value array) {
  std::vector<std::int64_t> numbers;
  json::for_each_item(
      array, [&](json::Value item) { numbers.push_back(json::integer(item).value_or(-1)); });
  return numbers;
}

Duration stored_length(std::int64_t microseconds) {
  constexpr std::int64_t kMost = kMaxTime.count() / 1000;
  return std::chrono::microseconds(std::clamp(microseconds, -kMost, kMost));
}

LabelSetId TraceTableReader::read_label_set(json::Value labels) {
  LabelSet set;
  json::for_each_item(labels, [&](json::Value parts) {
    Label label;
    std::size_t place = 0;
    json::for_each_item(parts, [&](json::Value part) {
      const std::string_view text = json::text(part).value_or("");
      if (place == 0) label.key = text;
      if (place == 1) label.value = text;
      if (place++ == 2) label.number_unit = text;
    });
    set.push_back(builder_.label(std::move(label)));
  });
  return builder_.label_set(std::move(set));
}

void TraceTableReader::read_event(json::Value ours) {
  Part& part = parts_.emplace_back();
  json::for_each_field(ours, [&](std::string_view key, json::Value value) {
    if (key == "first") part.first = json::integer(value).value_or(0);
    if (key == "locations") part.locations = read_integers(value);
    if (key == "stacks") part.stacks = read_integers(value);
    if (key == "mappings") {
      json::for_each_item(value,
                          [&](json::Value row) { part.mappings.push_back(read_mapping(row)); });
    } else if (key == "functions") {
      json::for_each_item(value, [&](json::Value row) {
        part.functions.push_back(read_table_function(row, builder_));
      });
    } else if (key == "labelSets") {
      json::for_each_item(
          value, [&](json::Value row) { part.label_sets.emplace_back(read_label_set(row)); });
    }
  });
}

std::optional<LocationId> TraceTableReader::make_location(std::span<const std::int64_t> row) {
  const auto low_half = [&](std::size_t place) { return static_cast<std::uint32_t>(row[place]); };
  const std::optional<FunctionId> function = entry(functions_, row[0]);
  if (!function) return std::nullopt;
  return builder_.location({.function = *function,
                            .line = low_half(1),
                            .column = low_half(2),
                            .mapping = entry(mappings_, row[4]).value_or(MappingId::none),
                            .address = std::uint64_t{low_half(5)} << 32 | low_half(6),
                            .inlined = row[3] != 0});
}

std::optional<StackId> TraceTableReader::make_stack(std::span<const std::int64_t> row) {
  const auto caller = row[0] > 0 ? entry(stacks_, std::ssize(stacks_) - row[0]) : std::nullopt;
  const std::optional<LocationId> location = entry(locations_, row[1]);
  if (!caller || !location) return std::nullopt;
  return builder_.stack(*caller, *location);
}

void TraceTableReader::resolve() {
  std::ranges::stable_sort(parts_, {}, &Part::first);
  // A table ends where one of its events is missing, as the numbers after that would be wrong.
  const auto join = [&](auto& table, auto Part::* rows, std::size_t width, const auto& make) {
    for (const Part& part : parts_) {
      if (part.first != std::ssize(table)) continue;
      for (auto rest = std::span(part.*rows); rest.size() >= width; rest = rest.subspan(width)) {
        table.emplace_back(make(rest.first(width)));
      }
    }
  };
  const auto as_read = [](const auto& row) { return row.front(); };
  join(mappings_, &Part::mappings, 1,
       [&](const auto& row) { return builder_.mapping(row.front()); });
  join(functions_, &Part::functions, 1, as_read);
  join(locations_, &Part::locations, kNumbersInLocation,
       [&](auto row) { return make_location(row); });
  join(stacks_, &Part::stacks, kNumbersInStack, [&](auto row) { return make_stack(row); });
  join(label_sets_, &Part::label_sets, 1, as_read);
  parts_ = {};
}

}  // namespace stackwire
