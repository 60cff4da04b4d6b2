#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "profile/base/error.h"
#include "profile/model/source_fingerprint.h"
#include "profile/query/function_patterns.h"
#include "profile/query/matched_ids.h"
#include "profile/render/diff_json.h"
#include "profile/render/json_writer.h"
#include "profile/render/report_json.h"
#include "profile/render/view_json.h"
#include "server/http/api/call.h"

namespace stackwire::http::api {
namespace {

std::shared_ptr<const Profile> viewed_profile(const Call& call) {
  return call.is_of_target() ? call.backend.recorder.so_far(call.target(call.id))
                             : call.backend.archive.open(call.recording(call.id));
}

/// A recording, and the part of it that the parameters choose.
struct ChosenPart {
  explicit ChosenPart(const Call& call)
      : profile(viewed_profile(call)), selection(select_part(*profile, requested_filter(call))) {}

  std::shared_ptr<const Profile> profile;
  Selection selection;
};

std::array<Filter, 2> matched_filters(const Call& call, const Profile& before,
                                      const Profile& after) {
  std::array filters = {requested_baseline_filter(call), requested_filter(call)};
  match_ids(before, after, filters);
  return filters;
}

/// A recording and its baseline, and the part of each that the parameters choose.
struct ComparedParts {
  ComparedParts(const Call& call, std::string_view baseline_id)
      : profile(viewed_profile(call)),
        baseline(baseline_id == call.id ? profile
                                        : call.backend.archive.open(call.recording(baseline_id))),
        filters(matched_filters(call, *baseline, *profile)),
        before(select_part(*baseline, filters[kBefore], profile.get())),
        after(select_part(*profile, filters[kAfter], baseline.get())) {}

  std::shared_ptr<const Profile> profile, baseline;
  std::array<Filter, 2> filters;
  Selection before, after;
};

std::string required_baseline(const Call& call) {
  const std::optional<std::string> before = call.text("before");
  if (!before) throw Failure(400, "Name the recording to compare with, as ?before=ID.");
  return *before;
}

/// Answers a view whose baseline is optional.
Response with_optional_baseline(const Call& call, Response (*respond)(const Call&, const Selection&,
                                                                      const Selection* before)) {
  const std::optional<std::string> before_id = call.text("before");
  if (!before_id) return respond(call, ChosenPart(call).selection, nullptr);
  const ComparedParts parts(call, *before_id);
  return respond(call, parts.after, &parts.before);
}

std::size_t requested_top(const Call& call) {
  return call.number<std::uint64_t>("top", 0, UINT32_MAX).value_or(SIZE_MAX);
}

void search_waits(const Call& call, auto& waits) {
  const std::string search = call.text("search").value_or("");
  std::erase_if(waits, [&](const auto& wait) { return !is_found_by(wait, search); });
}

template <class Row>
struct SortKey {
  std::string_view name;
  std::int64_t (*of)(const Row&);
};

template <class Row>
constexpr std::array<SortKey<Row>, 2> kReportKeys = {{
    {"self", [](const Row& row) { return row.self.amount; }},
    {"total", [](const Row& row) { return row.total.amount; }},
}};

constexpr std::array<SortKey<Diff::Row>, 6> kDiffKeys = {{
    {"self", [](const auto& row) { return row.self.after; }},
    {"total", [](const auto& row) { return row.total.after; }},
    {"self_growth", [](const auto& row) { return row.self.growth(); }},
    {"total_growth", [](const auto& row) { return row.total.growth(); }},
    {"self_change", [](const auto& row) { return std::abs(row.self.growth()); }},
    {"total_change", [](const auto& row) { return std::abs(row.total.growth()); }},
}};

const std::string& name_of_row(const auto& row) { return row.function.name; }
const std::string& name_of_row(const Report::GroupRow& row) { return row.name; }

bool is_row_found(const auto& row, const std::string& search) {
  return is_found_by(row.function, search);
}
bool is_row_found(const Report::GroupRow& row, const std::string& search) {
  return is_found_by({.name = row.name}, search) ||
         (row.function && is_found_by(*row.function, search));
}

/// Applies `search`, `sort` and `reverse`, and returns `top`. A page holds only the first rows, so
/// it could not sort or search them itself.
template <class Row, std::size_t N>
std::size_t arrange(const Call& call, std::vector<Row>& rows,
                    const std::array<SortKey<Row>, N>& keys) {
  const std::string search = call.text("search").value_or("");
  std::erase_if(rows, [&](const Row& row) { return !is_row_found(row, search); });
  if (const std::optional<std::string> sort = call.text("sort"); sort == "name") {
    std::ranges::stable_sort(rows, {}, [](const Row& row) -> auto& { return name_of_row(row); });
  } else if (sort) {
    const auto key = std::ranges::find(keys, *sort, &SortKey<Row>::name);
    if (key == keys.end()) {
      std::string known = "name";
      for (const SortKey<Row>& other : keys) known += fmt::format(", {}", other.name);
      throw Failure(400, fmt::format("sort is '{}', but must be one of {}.", *sort, known));
    }
    std::ranges::stable_sort(rows, std::greater(), key->of);
  }
  if (call.number<std::int64_t>("reverse", 0, 1) == 1) std::ranges::reverse(rows);
  return requested_top(call);
}

Response flame_response(const Call& call, const Selection& selection, const Selection* before) {
  const std::uint64_t zoom = call.number<std::uint64_t>("zoom", 0, UINT64_MAX).value_or(0);
  const std::optional<FlameGraph> graph = as_request_fault([&] {
    return make_flame_graph(
        selection, before,
        {.focus = zoom,
         .search = call.text("search").value_or(""),
         .inverted = call.number<std::int64_t>("inverted", 0, 1) == 1,
         .first_callee = call.number<std::uint64_t>("first_callee", 1, UINT32_MAX).value_or(0)});
  });
  if (!graph) throw Failure(404, fmt::format("This flame graph has no bar with the id {}.", zoom));
  return json_response(flame_json(*graph, before != nullptr));
}

Response function_response(const Call& call, const Selection& selection, const Selection* before) {
  const std::vector<std::uint64_t> ids = call.code_ids("function_id");
  if (ids.empty()) throw Failure(400, "Name the function, as ?function_id=ID.");
  const std::optional<FunctionDetails> details =
      as_request_fault([&] { return make_function_details(selection, before, ids.front()); });
  if (!details) throw Failure(404, "This recording does not have that function.");
  return json_response(function_json(*details, before != nullptr, requested_top(call)));
}

}  // namespace

Reply view_report(Call& call) {
  const ChosenPart shown(call);
  const CallQuestions questions{.callers_of = call.text("callers").value_or(""),
                                .lines_of = call.text("lines").value_or(""),
                                .waits = false,
                                .summary = call.number<std::int64_t>("summary", 0, 1) == 1,
                                .own_paths = call.texts("own_path")};
  const std::string grouping = call.text("group_by").value_or("function");
  Report report =
      as_request_fault([&] { return make_grouped_report(shown.selection, grouping, questions); });
  arrange(call, report.groups, kReportKeys<Report::GroupRow>);
  const std::size_t top = arrange(call, report.functions, kReportKeys<Report::FunctionRow>);
  search_waits(call, report.waits);
  report.diagnostics = worded(std::move(report.diagnostics), call.backend.service.wording);
  return json_response(report_json(report, top));
}

Reply view_wait_changes(Call& call) {
  const ComparedParts parts(call, required_baseline(call));
  std::vector<WaitChange> changes =
      as_request_fault([&] { return compare_waits(parts.before, parts.after); });
  search_waits(call, changes);
  changes.resize(std::min(changes.size(), requested_top(call)));
  return json_response(wait_changes_json(changes));
}

Reply view_diff(Call& call) {
  const ComparedParts parts(call, required_baseline(call));
  Diff diff = as_request_fault([&] { return make_diff(parts.before, parts.after); });
  const std::size_t top = arrange(call, diff.functions, kDiffKeys);
  diff.diagnostics = worded(std::move(diff.diagnostics), call.backend.service.wording);
  return json_response(diff_json(diff, top));
}

Reply view_timeline(Call& call) {
  constexpr std::uint64_t kMostColumns = 4000;
  constexpr std::uint64_t kMostStrips = 400;
  TimelineOptions options;
  options.columns =
      call.number<std::uint64_t>("columns", 1, kMostColumns).value_or(options.columns);
  options.strips = call.number<std::uint64_t>("strips", 1, kMostStrips).value_or(options.strips);
  return json_response(timeline_json(make_timeline(ChosenPart(call).selection, options)));
}

Reply view_choices(Call& call) {
  return json_response(choices_json(make_choices(*viewed_profile(call))));
}

Reply view_source(Call& call) {
  const std::string url = call.text("url").value_or("");
  const Service& service = call.backend.service;
  const std::shared_ptr<const Profile> profile = viewed_profile(call);
  if (!service.find_source || std::ranges::count(profile->functions, url, &Function::url) == 0)
    throw Failure(404, fmt::format("The source of {} is not served.", url));
  // An upload can state any build id and path, and is not trusted to start a download.
  const bool is_upload = !call.is_of_target() && call.recording(call.id).origin == "upload";
  const SourceText source =
      service.find_source(url, is_upload ? "" : build_ids_of_sources(*profile)[url]);
  if (!source.text) throw Failure(404, source.why_withheld);
  return json_response(json_text(
      {{"text", *source.text}, {"changed", source_has_changed(*profile, url, *source.text)}}));
}

Reply view_flame(Call& call) { return with_optional_baseline(call, flame_response); }

Reply view_function(Call& call) { return with_optional_baseline(call, function_response); }

}  // namespace stackwire::http::api
