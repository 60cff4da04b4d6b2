#include "profile/render/report_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "profile/query/merged_tree.h"
#include "profile/render/json_fields.h"
#include "profile/render/memory_output.h"

namespace stackwire {
namespace {

/// Writes the first `top` rows as an array, a line each. `fill` sets the members of a row's object,
/// which still has those of the row before.
void write_rows(JsonWriter& out, std::string_view key, const auto& rows, std::size_t top,
                const auto& fill) {
  out.new_line().key(key).open_array();
  OrderedJson object;
  for (std::size_t i = 0; i < std::min(top, rows.size()); ++i) {
    fill(object, rows[i]);
    out.new_line().value(object);
  }
  out.close();
}

void set_costs(OrderedJson& object, const Cost& self, const Cost& total, Unit unit) {
  object["self_samples"] = self.samples;
  object["total_samples"] = total.samples;
  object["self_us"] = microseconds_of(self.amount, unit);
  object["total_us"] = microseconds_of(total.amount, unit);
  object["self"] = self.amount;
  object["total"] = total.amount;
}

void set_line(OrderedJson& object, const Function& function, std::uint32_t line) {
  object["url"] = function.url;
  object["line"] = line;
  set_function(object["function"], function);
}

OrderedJson thread_json(const Report::ThreadRow& row, Unit unit) {
  OrderedJson object = {{"pid", row.pid},         {"tid", row.tid},
                        {"process", row.process}, {"name", row.name},
                        {"samples", row.samples}, {"busy_us", microseconds_of(row.total, unit)},
                        {"total", row.total},     {"process_title", row.process_title}};
  if (!row.cgroup.empty()) object["cgroup"] = row.cgroup;
  if (!row.container.empty()) object["container"] = row.container;
  if (const auto& time = row.scheduling) {
    object["running_us"] = to_microseconds(time->running);
    object["waiting_us"] = to_microseconds(time->blocked + time->preempted);
    object["blocked_us"] = to_microseconds(time->blocked);
    object["preempted_us"] = to_microseconds(time->preempted);
    object["stopped_us"] = to_microseconds(time->stopped);
  }
  return object;
}

OrderedJson peak_json(const Report::Peak& peak) {
  return {{"pid", peak.pid},
          {"process", peak.process},
          {"counter", peak.counter},
          {"unit", to_string(peak.unit)},
          {"value", peak.value}};
}

OrderedJson wait_json(const WaitRow& row) {
  const char* waiter = row.is_task ? "task" : "thread";
  OrderedJson object = {{waiter, row.waiter}, {"waiters", row.waiters},       {"pid", row.pid},
                        {"tid", row.tid},     {"function", row.function},     {"url", row.url},
                        {"line", row.line},   {"cause", to_string(row.cause)}};
  if (!row.object.empty()) object["object"] = row.object;
  if (row.is_unanswered) object["unanswered"] = true;
  object["idle"] = row.is_idle();
  object["count"] = row.count;
  object["wait_us"] = to_microseconds(row.time);
  object["estimated_us"] = to_microseconds(row.estimated);
  object["longest"] = {{"from_us", to_microseconds(row.longest_from)},
                       {"to_us", to_microseconds(row.longest_to)}};
  if (!row.ender_id.empty()) object["longest"]["thread_id"] = row.ender_id;
  if (row.ender.empty()) return object;
  object["ended_by"][waiter] = row.ender;
  if (!row.ender_function.empty()) object["ended_by"]["function"] = row.ender_function;
  return object;
}

OrderedJson stall_json(const Stall& stall) {
  return {{"thread", stall.thread},
          {"pid", stall.pid},
          {"tid", stall.tid},
          {"from_us", to_microseconds(stall.from)},
          {"length_us", to_microseconds(stall.time.length())},
          {"blocked_us", to_microseconds(stall.blocked)},
          {"function", stall.function},
          {"url", stall.url},
          {"line", stall.line}};
}

/// Does not recurse, because a stack may be as deep as its file is long.
void write_call_tree(JsonWriter& out, const CallAnswers& answers) {
  // A function has many nodes, so its members are serialized once. The last entry is the root's.
  std::vector<std::string> members(answers.functions.size() + 1);
  OrderedJson object;
  out.new_line().key("tree");
  for (std::size_t i = 0; i < answers.tree.size(); ++i) {
    const auto& [function, depth, self, total] = answers.tree[i];
    std::string& own = members[std::min<std::size_t>(function, members.size() - 1)];
    if (own.empty()) {
      set_function(object, function == kNoKey ? kRootFunction.as<std::string>()
                                              : answers.functions[function]);
      own = json_members(object);
    }
    out.new_line().open_object().raw(own);
    out.key("self").number(self).key("total").number(total).key("children").open_array();
    const std::uint32_t next_depth = i + 1 < answers.tree.size() ? answers.tree[i + 1].depth : 0;
    for (std::uint32_t open = next_depth; open <= depth; ++open) out.close().close();
  }
}

void write_calls(JsonWriter& out, const CallAnswers& answers, std::size_t top) {
  if (!answers.tree.empty()) write_call_tree(out, answers);
  if (answers.neighbours) {
    const auto fill = [&](OrderedJson& object, const CallAnswers::Neighbour& row) {
      set_function(object, answers.functions[row.function]);
      object["total"] = row.total;
    };
    write_rows(out, "callers", answers.neighbours->callers, top, fill);
    write_rows(out, "callees", answers.neighbours->callees, top, fill);
  }
  if (!answers.lines) return;
  write_rows(out, "lines", answers.lines->rows, SIZE_MAX,
             [](OrderedJson& object, const CallAnswers::LineRow& row) {
               object = {{"url", row.url},
                         {"line", row.line},
                         {"self", row.cost.self.amount},
                         {"total", row.cost.total.amount}};
             });
}

void write_summary(JsonWriter& out, const Summary& summary, Unit unit, std::size_t top) {
  if (const std::optional<WallTime>& wall = summary.wall) {
    out.new_line()
        .key("wall_time")
        .value({{"running_us", to_microseconds(wall->running)},
                {"waiting_us", to_microseconds(wall->waiting)},
                {"kept_from_running_us", to_microseconds(wall->kept_from_running)}});
  }
  write_rows(out, "commands", summary.commands, top, [](OrderedJson& object, const auto& row) {
    object = {{"title", row.title}, {"processes", row.processes}, {"total", row.total}};
    if (row.wall) object["wall_us"] = to_microseconds(*row.wall);
  });
  write_rows(out, "own_lines", summary.own_lines, top, [&](OrderedJson& object, const auto& row) {
    object["name"] = row.name();
    set_line(object, row.function, row.line);
    set_costs(object, row.self, row.total, unit);
  });
}

}  // namespace

std::string report_json(const Report& report, std::size_t top) {
  const Unit unit = report.metric.unit;
  JsonWriter out;
  out.open_object().members({{"format", report.format},
                             {"samples", report.samples},
                             {"rate", report.rate},
                             {"span_us", to_microseconds(report.span)},
                             {"truncated", report.truncated},
                             {"repaired", report.repaired}});
  out.new_line().key("metric").value(metric_json(report.metric, report.total));
  write_rows(out, "metrics", report.metrics, SIZE_MAX, [](OrderedJson& object, const auto& row) {
    object = metric_json(row.first, row.second);
  });
  write_rows(out, "threads", report.threads, SIZE_MAX,
             [&](OrderedJson& object, const auto& row) { object = thread_json(row, unit); });
  write_rows(out, "functions", report.functions, top, [&](OrderedJson& object, const auto& row) {
    set_function(object, row.function);
    set_costs(object, row.self, row.total, unit);
  });
  if (!report.grouping.empty()) {
    out.new_line().key("group_by").value(report.grouping);
    write_rows(out, "groups", report.groups, top, [&](OrderedJson& object, const auto& row) {
      object["name"] = row.name;
      if (row.function) set_line(object, *row.function, row.line);
      set_costs(object, row.self, row.total, unit);
    });
  }
  write_calls(out, report.calls, top);
  if (report.summary) write_summary(out, *report.summary, unit, top);
  if (report.memory) out.new_line().key("memory").value(memory_json(*report.memory, top));
  if (!report.peaks.empty()) {
    write_rows(out, "peaks", report.peaks, SIZE_MAX,
               [](OrderedJson& object, const auto& row) { object = peak_json(row); });
  }
  if (report.stalls) {
    write_rows(out, "stalls", *report.stalls, top,
               [](OrderedJson& object, const auto& row) { object = stall_json(row); });
  }
  if (report.is_about_waits()) {
    write_rows(out, "waits", report.waits, top,
               [](OrderedJson& object, const auto& row) { object = wait_json(row); });
  }
  out.new_line().key("tags").value({{"vm", report.vm_tags}, {"user", report.user_tags}});
  out.new_line().key("losses").value(report.losses);
  out.new_line().members(diagnostics_json(report.diagnostics));
  return out.finish() + '\n';
}

}  // namespace stackwire
