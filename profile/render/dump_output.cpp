#include "profile/render/dump_output.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "profile/base/text.h"
#include "profile/query/function_names.h"
#include "profile/render/json_fields.h"
#include "profile/render/waits_text.h"

namespace stackwire {
namespace {

std::string stack_text(const std::vector<Dump::Frame>& stack, const TextStyle& style) {
  const auto is_script = [](const Dump::Frame& frame) {
    return frame.function.kind == FunctionKind::script;
  };
  const bool hides_machine_code = !style.whole && std::ranges::any_of(stack, is_script);
  std::string text;
  for (const Dump::Frame& frame : stack) {
    if (hides_machine_code && !is_script(frame) && frame.function.kind != FunctionKind::label)
      continue;
    const Function& function = frame.function;
    const std::string place =
        function.url.empty() ? function.library : line_place(function.url, frame.line);
    const std::string name = printable(shown_name(function));
    text +=
        fmt::format("    {}{}\n", style.whole ? name : first_columns(name, style.columns * 2 / 3),
                    colored(place.empty() ? "" : "  " + printable(place), Color::faint, style));
  }
  return text;
}

std::string names_text(const std::vector<const Dump::Entry*>& group, std::string_view kind,
                       const TextStyle& style) {
  constexpr std::size_t kMostNames = 4;
  const std::size_t shown = style.whole ? group.size() : std::min(group.size(), kMostNames);
  std::vector<std::string> names;
  for (const Dump::Entry* entry : std::span(group).first(shown)) {
    names.push_back(entry->tid != 0 ? fmt::format("{} ({}/{})", entry->name, entry->pid, entry->tid)
                                    : fmt::format("{} ({})", entry->name, entry->pid));
  }
  if (shown < group.size()) names.push_back(fmt::format("and {} more", group.size() - shown));
  return group.size() == 1 ? fmt::format("{} {}", kind, names.front())
                           : fmt::format("{} {}s {}", group.size(), kind, fmt::join(names, ", "));
}

std::string entries_text(const std::vector<Dump::Entry>& entries, std::string_view kind,
                         const TextStyle& style) {
  // The state and the stack, as they are printed.
  using Look = std::pair<std::string, std::string>;
  std::map<Look, std::vector<const Dump::Entry*>> groups;
  std::vector<const decltype(groups)::value_type*> order;
  for (const Dump::Entry& entry : entries) {
    std::optional<WaitRow> wait = entry.wait;
    // Each worker of a pool has a condition of its own, whose address would keep them apart.
    if (wait && wait->is_idle() && wait->object.starts_with("0x")) wait->object.clear();
    const auto [group, is_new] =
        groups.try_emplace({wait ? wait_title(*wait) : "running", stack_text(entry.stack, style)});
    if (is_new) order.push_back(&*group);
    group->second.push_back(&entry);
  }
  std::string text;
  for (const auto* group : order) {
    const auto& [state, stack] = group->first;
    const std::string heading =
        fmt::format("{}: {}", names_text(group->second, kind, style), state);
    const Color color = group->second.front()->is_deadlocked ? Color::red : Color::bold;
    text += colored(printable(heading), color, style) + '\n' + stack + '\n';
  }
  return text;
}

OrderedJson entry_json(const Dump::Entry& entry) {
  OrderedJson object = {{"name", entry.name}, {"pid", entry.pid}};
  if (entry.tid != 0) object["tid"] = entry.tid;
  if (const std::optional<WaitRow>& wait = entry.wait) {
    object["cause"] = to_string(wait->cause);
    if (!wait->object.empty()) object["object"] = wait->object;
    if (!wait->ender.empty())
      object[wait->cause == WaitCause::lock ? "held_by" : "waits_for"] = wait->ender;
    object["idle"] = wait->is_idle();
  }
  OrderedJson& stack = object["stack"] = OrderedJson::array();
  for (const auto& [function, line] : entry.stack)
    stack.push_back({{"name", shown_name(function)}, {"url", function.url}, {"line", line}});
  return object;
}

}  // namespace

std::string dump_text(const Dump& dump, const TextStyle& style) {
  std::string text;
  for (const std::vector<std::string>& cycle : dump.deadlocks) {
    const std::string line =
        fmt::format("Deadlock: {} waits for {}.", fmt::join(cycle, " waits for "), cycle.front());
    text += colored(printable(line), Color::red, style) + "\n\n";
  }
  const std::string threads = entries_text(dump.threads, "thread", style);
  const std::string tasks = entries_text(dump.tasks, "task", style);
  const bool are_tasks_stuck = !dump.tasks.empty() && dump.tasks.front().is_deadlocked;
  text += are_tasks_stuck ? tasks + threads : threads + tasks;
  if (!text.empty()) text.pop_back();
  return text;
}

std::string dump_json(const Dump& dump) {
  JsonWriter out;
  out.open_object().key("deadlocks").value(dump.deadlocks);
  for (const auto& [key, entries] :
       {std::pair("threads", &dump.threads), std::pair("tasks", &dump.tasks)}) {
    out.new_line().key(key).open_array();
    for (const Dump::Entry& entry : *entries) out.new_line().value(entry_json(entry));
    out.close();
  }
  out.new_line().members(diagnostics_json(dump.diagnostics));
  return out.finish() + '\n';
}

}  // namespace stackwire
