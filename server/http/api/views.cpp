#include <fmt/format.h>

#include <algorithm>

#include "profile/query/diff.h"
#include "profile/query/flame_graph.h"
#include "profile/query/refine.h"
#include "profile/query/report.h"
#include "server/http/api/call.h"

namespace stackwire::http::api {
namespace {

/// The samples of a recording that the parameters choose.
std::shared_ptr<const Profile> selection(const Call& call, std::string_view id) {
  const auto pid = call.number<std::int64_t>("pid", INT64_MIN, INT64_MAX);
  const auto tid = call.number<std::uint64_t>("tid", 0, UINT64_MAX);
  const std::optional<std::string> name = call.text("thread");
  Refinement tags;
  if (const auto tag = call.text("vm_tag")) tags.vm_tags = {*tag};
  if (const auto tag = call.text("user_tag")) tags.user_tags = {*tag};
  std::shared_ptr<const Profile> whole = call.backend.archive.open(call.recording(id));
  if (!pid && !tid && !name && tags.vm_tags.empty() && tags.user_tags.empty()) return whole;

  Profile part = *whole;
  for (Thread& thread : part.threads) {
    if ((pid && pid != part[thread.process].pid) || (tid && tid != thread.tid) ||
        (name && name != thread.name)) {
      thread.samples = {};
    }
  }
  return std::make_shared<const Profile>(refine(std::move(part), tags));
}

template <class Row>
struct SortKey {
  std::string_view name;
  Duration (*of)(const Row&);
};

constexpr std::array<SortKey<Report::FunctionRow>, 2> kReportKeys = {{
    {"self", [](const auto& row) { return row.self.time; }},
    {"total", [](const auto& row) { return row.total.time; }},
}};

constexpr std::array<SortKey<Diff::Row>, 4> kDiffKeys = {{
    {"self", [](const auto& row) { return row.self.after; }},
    {"total", [](const auto& row) { return row.total.after; }},
    {"self_change", [](const auto& row) { return abs(row.self.growth()); }},
    {"total_change", [](const auto& row) { return abs(row.total.growth()); }},
}};

/// Applies `search`, `sort` and `reverse`, and returns `top`. A page holds only the first rows, so
/// it could not sort or search them itself.
template <class Row, std::size_t N>
std::size_t arrange(const Call& call, std::vector<Row>& rows,
                    const std::array<SortKey<Row>, N>& keys) {
  const std::string search = call.text("search").value_or("");
  std::erase_if(rows, [&](const Row& row) { return !name_contains(row.function.name, search); });
  if (const std::optional<std::string> sort = call.text("sort"); sort == "name") {
    std::ranges::stable_sort(rows, {}, [](const Row& row) -> auto& { return row.function.name; });
  } else if (sort) {
    const auto key = std::ranges::find(keys, *sort, &SortKey<Row>::name);
    if (key == keys.end()) {
      std::string known = "name";
      for (const SortKey<Row>& other : keys) known += fmt::format(", {}", other.name);
      throw Failure(400, fmt::format("sort is '{}', and must be one of {}.", *sort, known));
    }
    std::ranges::stable_sort(rows, std::greater(), key->of);
  }
  if (call.number<std::int64_t>("reverse", 0, 1) == 1) std::ranges::reverse(rows);
  return call.number<std::uint64_t>("top", 0, UINT32_MAX).value_or(SIZE_MAX);
}

Response flame_response(const Call& call, const Profile& profile, const Profile* before) {
  const auto focus = call.number<std::uint64_t>("focus", 0, UINT32_MAX).value_or(0);
  const std::optional<FlameGraph> graph = make_flame_graph(
      profile, before, {static_cast<std::uint32_t>(focus), call.text("search").value_or("")});
  if (!graph) throw Failure(404, fmt::format("This flame graph has no bar with the id {}.", focus));
  return json_response(flame_json(*graph, before != nullptr));
}

}  // namespace

Reply view_report(Call& call) {
  Report report = make_report(*selection(call, call.id));
  const std::size_t top = arrange(call, report.functions, kReportKeys);
  return json_response(report_json(report, top));
}

Reply view_diff(Call& call) {
  const std::optional<std::string> before = call.text("before");
  if (!before) throw Failure(400, "Name the recording to compare with, as ?before=ID.");
  Diff diff = make_diff(*selection(call, *before), *selection(call, call.id));
  const std::size_t top = arrange(call, diff.functions, kDiffKeys);
  return json_response(diff_json(diff, top));
}

Reply view_flame(Call& call) {
  const std::shared_ptr<const Profile> profile = selection(call, call.id);
  const std::optional<std::string> before_id = call.text("before");
  if (!before_id) return flame_response(call, *profile, nullptr);
  const auto [before, after] = match_functions(*selection(call, *before_id), *profile);
  return flame_response(call, after, &before);
}

}  // namespace stackwire::http::api
