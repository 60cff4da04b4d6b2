#include <fmt/format.h>

#include <algorithm>

#include "profile/base/error.h"
#include "profile/base/scanning.h"
#include "profile/query/diff.h"
#include "profile/query/flame_graph.h"
#include "profile/query/report.h"
#include "server/http/api/call.h"

namespace stackwire::http::api {
namespace {

/// A recording, and the part of it that the parameters choose.
struct ChosenPart {
  ChosenPart(const Call& call, std::string_view id)
      : profile(call.backend.archive.open(call.recording(id))),
        selection(select_part(*profile, requested_filter(call))) {}

  std::shared_ptr<const Profile> profile;
  Selection selection;
};

/// Two recordings in different units are a fault of the request, and not of the server.
auto refusing_mismatch(const auto& compare) {
  try {
    return compare();
  } catch (const Error& error) {
    throw Failure(400, error.what());
  }
}

template <class Row>
struct SortKey {
  std::string_view name;
  std::int64_t (*of)(const Row&);
};

constexpr std::array<SortKey<Report::FunctionRow>, 2> kReportKeys = {{
    {"self", [](const auto& row) { return row.self.amount; }},
    {"total", [](const auto& row) { return row.total.amount; }},
}};

constexpr std::array<SortKey<Diff::Row>, 4> kDiffKeys = {{
    {"self", [](const auto& row) { return row.self.after; }},
    {"total", [](const auto& row) { return row.total.after; }},
    {"self_change", [](const auto& row) { return std::abs(row.self.growth()); }},
    {"total_change", [](const auto& row) { return std::abs(row.total.growth()); }},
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

Response flame_response(const Call& call, const Selection& selection, const Selection* before) {
  const auto focus = parse_number<std::uint32_t>(call.text("focus").value_or("")).value_or(0);
  const std::optional<FlameGraph> graph = refusing_mismatch([&] {
    return make_flame_graph(selection, before, {focus, call.text("search").value_or("")});
  });
  if (!graph) throw Failure(404, fmt::format("This flame graph has no bar with the id {}.", focus));
  return json_response(flame_json(*graph, before != nullptr));
}

}  // namespace

Reply view_report(Call& call) {
  Report report = make_report(ChosenPart(call, call.id).selection);
  const std::size_t top = arrange(call, report.functions, kReportKeys);
  return json_response(report_json(report, top));
}

Reply view_diff(Call& call) {
  const std::optional<std::string> before = call.text("before");
  if (!before) throw Failure(400, "Name the recording to compare with, as ?before=ID.");
  const ChosenPart earlier(call, *before);
  const ChosenPart later(call, call.id);
  Diff diff = refusing_mismatch([&] { return make_diff(earlier.selection, later.selection); });
  const std::size_t top = arrange(call, diff.functions, kDiffKeys);
  return json_response(diff_json(diff, top));
}

Reply view_flame(Call& call) {
  const ChosenPart shown(call, call.id);
  const std::optional<std::string> before_id = call.text("before");
  if (!before_id) return flame_response(call, shown.selection, nullptr);
  const ChosenPart before(call, *before_id);
  return flame_response(call, shown.selection, &before.selection);
}

}  // namespace stackwire::http::api
