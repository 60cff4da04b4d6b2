#include "profile/render/view_json.h"

#include <nlohmann/json.hpp>

#include "profile/render/json_fields.h"

namespace stackwire {
namespace {

/// Sets the members that hold one amount of a flame graph.
class AmountMembers {
 public:
  AmountMembers(const std::string& name, Unit unit, bool compared) : unit_(unit) {
    keys_.emplace_back(name, name + "_us");
    if (compared) keys_.emplace_back(name + "_before", name + "_before_us");
  }

  void set(OrderedJson& object, const FlameGraph::Amounts& amounts) const {
    for (std::size_t side = 0; side < keys_.size(); ++side) {
      object[keys_[side].first] = amounts.at(side);
      object[keys_[side].second] = microseconds_of(amounts.at(side), unit_);
    }
  }

 private:
  Unit unit_;
  /// For each side, the key of the amount and the key of its microseconds.
  std::vector<std::pair<std::string, std::string>> keys_;
};

/// Leaves the strip's object open.
void open_strip(JsonWriter& out, const TimelineView::Strip& strip) {
  out.new_line().open_object().members({{"id", strip.id},
                                        {"name", strip.name},
                                        {"total", strip.total},
                                        {"waiting_us", to_microseconds(strip.waited)},
                                        {"full", strip.full}});
  out.key("running").numbers(strip.running).key("waiting").numbers(strip.waiting);
}

void write_process(JsonWriter& out, const TimelineView::ProcessStrips& process) {
  open_strip(out, process.sum);
  out.key("thread_count").value(process.thread_count).key("threads").open_array();
  for (const TimelineView::Strip& thread : process.threads) {
    open_strip(out, thread);
    out.close();
  }
  out.close().close();
}

void write_marker_track(JsonWriter& out, const TimelineView::MarkerTrack& track) {
  out.new_line().open_object().key("name").value(track.name).key("markers").open_array();
  OrderedJson object;
  for (const auto& [name, from, to] : track.markers) {
    object["name"] = name;
    object["from_us"] = to_microseconds(from);
    object["to_us"] = to_microseconds(to);
    out.value(object);
  }
  out.close().close();
}

void write_counter(JsonWriter& out, const TimelineView::CounterStrip& counter) {
  out.new_line().open_object().members({{"id", counter.process_id},
                                        {"name", counter.name},
                                        {"unit", to_string(counter.unit)},
                                        {"peak", counter.peak}});
  out.key("heights").numbers(counter.heights).close();
}

}  // namespace

std::string flame_json(const FlameGraph& graph, bool compared) {
  const auto members_of = [&](const std::string& name) {
    return AmountMembers(name, graph.metric.unit, compared);
  };
  OrderedJson head = {{"metric", metric_json(graph.metric, graph.total[0])},
                      {"focus", graph.focus}};
  members_of("busy").set(head, graph.total);
  members_of("matched").set(head, graph.matched);
  JsonWriter out;
  out.open_object().members(head).new_line().key("bars").open_array();

  const AmountMembers self = members_of("self");
  const AmountMembers total = members_of("total");
  const AmountMembers pruned = members_of("pruned");
  OrderedJson object;
  for (const FlameGraph::Bar& bar : graph.bars) {
    object["id"] = bar.id;
    object["caller"] = &bar == graph.bars.data() ? OrderedJson() : OrderedJson(bar.caller);
    set_function(object, bar.function);
    self.set(object, bar.self);
    total.set(object, bar.total);
    pruned.set(object, bar.pruned);
    object["matches"] = bar.matches;
    object["pruned_matches"] = bar.pruned_matches;
    out.new_line().value(object);
  }
  return out.finish() + '\n';
}

std::string timeline_json(const TimelineView& timeline) {
  JsonWriter out;
  out.open_object().members({{"metric", metric_json(timeline.metric, timeline.total)},
                             {"timed", timeline.timed},
                             {"from_us", to_microseconds(timeline.from)},
                             {"to_us", to_microseconds(timeline.to)},
                             {"column_us", to_microseconds(timeline.column_width)},
                             {"process_count", timeline.process_count},
                             {"thread_count", timeline.thread_count}});
  out.key("processes").open_array();
  for (const TimelineView::ProcessStrips& process : timeline.processes) write_process(out, process);
  out.close().key("tracks").open_array();
  for (const TimelineView::MarkerTrack& track : timeline.tracks) write_marker_track(out, track);
  out.close().key("counters").open_array();
  for (const TimelineView::CounterStrip& counter : timeline.counters) write_counter(out, counter);
  return out.finish() + '\n';
}

std::string choices_json(const Choices& choices) {
  OrderedJson object = {{"default_metric", choices.default_metric},
                        {"metrics", OrderedJson::array()},
                        {"threads", OrderedJson::array()},
                        {"labels", OrderedJson::array()}};
  for (const Metric& metric : choices.metrics)
    object["metrics"].push_back({{"name", metric.name}, {"unit", to_string(metric.unit)}});
  for (const auto& [id, process, name] : choices.threads)
    object["threads"].push_back({{"id", id}, {"process", process}, {"name", name}});
  for (const auto& [key, values] : choices.labels)
    object["labels"].push_back({{"key", key}, {"values", values}});
  return json_text(object);
}

}  // namespace stackwire
