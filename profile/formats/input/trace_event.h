#pragma once

#include <optional>
#include <string_view>

#include "profile/formats/input/json.h"

namespace stackwire {

/// The fields that every trace event has, apart from `args`.
struct TraceEvent {
  std::string_view name;
  std::string_view category;
  std::string_view phase;
  std::string_view id;
  std::int64_t pid = 0;
  std::uint64_t tid = 0;
  /// These hold ids that are text, such as "stream 7", which PyTorch and other tracers write.
  std::string_view pid_text, tid_text;
  std::optional<Duration> time;
  std::optional<Duration> length;
  /// Where the event starts in the text.
  const char* position = nullptr;
};

/// Calls `visit(event, args)` for each event of an array, where `args(visit_field)` walks the
/// event's `args` if they are wanted. Chrome writes them before the name that says what they are.
template <class Visit>
bool for_each_event(json::Value events, Visit visit) {
  return json::for_each_item(events, [&](json::Value item) {
    if (!json::is_object(item)) return;
    TraceEvent event{.position = json::position(item)};
    simdjson::ondemand::object object = item.get_object();
    json::for_each_field(object, [&](std::string_view key, json::Value value) {
      if (key == "name") event.name = json::text(value).value_or("");
      if (key == "cat") event.category = json::text(value).value_or("");
      if (key == "ph") event.phase = json::text(value).value_or("");
      if (key == "id") event.id = json::label(value).value_or("");
      if (key == "pid") {
        const std::optional<std::int64_t> number = json::integer(value);
        event.pid = number.value_or(0);
        if (!number) event.pid_text = json::text(value).value_or("");
      } else if (key == "tid") {
        const std::optional<std::uint64_t> number = json::identifier(value);
        event.tid = number.value_or(0);
        if (!number) event.tid_text = json::text(value).value_or("");
      }
      if (key == "dur") event.length = json::microseconds(value);
      if (key == "ts") event.time = json::microseconds(value);
    });
    visit(event, [&](auto visit_field) {
      static_cast<void>(object.reset().value());
      // The keys are compared in their escaped form, because simdjson has room to unescape each
      // string only once.
      for (simdjson::ondemand::field field : object) {
        if (field.key() == "args") json::for_each_field(field.value(), visit_field);
      }
    });
  });
}

}  // namespace stackwire
