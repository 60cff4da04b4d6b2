#include "profile/formats/trace/events.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace stackwire {
namespace {

OrderedJson event_without_args(const EventHead& head) {
  OrderedJson event;
  event["name"] = head.name;
  event["cat"] = head.category;
  event["ph"] = head.phase;
  if (head.phase == "I") event["s"] = "t";
  if (head.id != 0) event["id"] = fmt::format("{:#x}", head.id);
  event["pid"] = head.pid;
  event["tid"] = head.tid;
  event["ts"] = head.time;
  return event;
}

}  // namespace

OrderedJson trace_event(const EventHead& head, OrderedJson args) {
  OrderedJson event = event_without_args(head);
  event["args"] = std::move(args);
  return event;
}

JsonWriter open_trace_event(const EventHead& head) {
  JsonWriter out;
  out.open_object().members(event_without_args(head)).key("args").open_object();
  return out;
}

OutputGenerator trace_file(OutputGenerator events, std::string members) {
  JsonWriter out;
  co_yield out.open_object().raw(members).key("traceEvents").open_array().take() + '\n';
  // The events are passed on as they are, because the writer would copy them.
  for (bool is_first = true; auto piece = events.next(); is_first = false) {
    if (!is_first) co_yield ",\n";
    co_yield std::move(*piece);
  }
  co_yield '\n' + out.finish() + '\n';
}

}  // namespace stackwire
