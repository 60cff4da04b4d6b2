#include "profile/render/view_json.h"

#include <nlohmann/json.hpp>

#include "profile/query/code_ids.h"
#include "profile/query/function_matching.h"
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
  if (!counter.metric.empty()) out.key("metric").value(counter.metric);
  out.key("heights").numbers(counter.heights).close();
}

}  // namespace

std::string flame_json(const FlameGraph& graph, bool compared) {
  const auto members_of = [&](const std::string& name) {
    return AmountMembers(name, graph.metric.unit, compared);
  };
  OrderedJson head = {{"metric", metric_json(graph.metric, graph.total[0])},
                      {"focus", graph.focus}};
  if (compared) head["metric_before"] = graph.metric_before;
  if (graph.next_callee > 0) head["next_callee"] = graph.next_callee;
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

std::string function_json(const FunctionDetails& details, bool compared, std::size_t top) {
  const Unit unit = details.metric.unit;
  const AmountMembers total("total", unit, compared);
  OrderedJson object = {{"metric", metric_json(details.metric, details.busy[0])}};
  set_function(object, details.function);
  const std::uint64_t library = library_id(details.function);
  object["library_id"] = library == 0 ? "" : id_text(library);
  AmountMembers("busy", unit, compared).set(object, details.busy);
  AmountMembers("self", unit, compared).set(object, details.self);
  total.set(object, details.total);
  for (const auto& [key, rows] :
       {std::pair("callers", &details.callers), {"callees", &details.callees}}) {
    OrderedJson& list = object[key] = OrderedJson::array();
    for (const auto& neighbour : std::span(*rows).first(std::min(top, rows->size()))) {
      set_function(list.emplace_back(), neighbour.function);
      total.set(list.back(), neighbour.total);
    }
  }
  OrderedJson& lines = object["lines"] = OrderedJson::array();
  for (const CallAnswers::LineRow& row : details.lines) {
    lines.push_back({{"url", row.url},
                     {"line", row.line},
                     {"self", row.cost.self.amount},
                     {"total", row.cost.total.amount}});
  }
  return json_text(object);
}

std::string wait_changes_json(std::span<const WaitChange> changes) {
  OrderedJson list = OrderedJson::array();
  for (const WaitChange& change : changes) {
    list.push_back({{"function", change.function},
                    {"url", change.url},
                    {"cause", to_string(change.cause)},
                    {"idle", change.is_idle},
                    {"count", change.count[kAfter]},
                    {"count_before", change.count[kBefore]},
                    {"wait_us", to_microseconds(change.time[kAfter])},
                    {"wait_before_us", to_microseconds(change.time[kBefore])}});
  }
  return json_text({{"waits", std::move(list)}});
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
  for (const auto& [key, label] : choices.labels)
    object["labels"].push_back(
        {{"key", key}, {"values", label.values}, {"metrics", label.metrics}});
  return json_text(object);
}

}  // namespace stackwire
