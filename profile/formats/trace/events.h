#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "profile/base/output_generator.h"
#include "profile/render/json_writer.h"

namespace stackwire {

inline constexpr std::string_view kMetadataCategory = "__metadata";

/// The members that every event of the Trace Event format has.
struct EventHead {
  std::string_view name;
  std::string_view category = kMetadataCategory;
  /// "M" is metadata, and "I" is an instant on a thread.
  std::string_view phase = "M";
  std::int32_t pid = 0;
  std::int32_t tid = 0;
  std::int64_t time = 0;
  /// Joins the events of one CPU profile. 0 for an event that has no id.
  std::uint64_t id = 0;
};

OrderedJson trace_event(const EventHead& head, OrderedJson args);

/// Starts an event that is too large to be one JSON value. Its `args` are left open.
JsonWriter open_trace_event(const EventHead& head);

/// Wraps `events` in a trace file. Each piece of `events` is one event, or several separated by
/// commas. `members` is serialized JSON for the start of the file.
OutputGenerator trace_file(OutputGenerator events, std::string members = "");

}  // namespace stackwire
