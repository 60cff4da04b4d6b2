#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "profile/base/error.h"
#include "server/http/api/call.h"

namespace stackwire::http::api {
namespace {

std::optional<Duration> time_parameter(const Call& call, std::string_view name) {
  const auto count = call.number<std::int64_t>(name, 0, kMaxTime.count() / 1000);
  return count ? std::optional<Duration>(std::chrono::microseconds(*count)) : std::nullopt;
}

/// Joins the values of a repeated parameter into one pattern that matches any of them.
std::string any_pattern_of(const Call& call, std::string_view name) {
  return fmt::to_string(fmt::join(call.texts(name), "|"));
}

}  // namespace

Filter requested_filter(const Call& call) {
  Filter filter{.metric = call.text("metric").value_or(""),
                .from = time_parameter(call, "from_us"),
                .to = time_parameter(call, "to_us"),
                .pid = call.number<std::int64_t>("pid", INT64_MIN, INT64_MAX),
                .tid = call.number<std::uint64_t>("tid", 0, UINT64_MAX),
                .thread_name = call.text("thread"),
                .thread_ids = call.texts("thread_id"),
                .focus = call.text("focus").value_or(""),
                .ignore = any_pattern_of(call, "ignore"),
                .focus_library = any_pattern_of(call, "focus_library"),
                .hide = any_pattern_of(call, "hide"),
                .hide_library = any_pattern_of(call, "hide_library"),
                .own = call.number<std::int64_t>("own", 0, 1) == 1,
                .own_paths = call.texts("own_path")};

  for (const std::uint64_t id : call.code_ids("focus_id")) filter.focus_ids.push_back({id});
  filter.hide_ids = call.code_ids("hide_id");
  if (const auto process = call.text("process")) filter.processes = {*process};
  if (const auto cgroup = call.text("cgroup")) filter.cgroups = {*cgroup};
  for (const std::string_view key : {kVmTagKey, kUserTagKey}) {
    if (const auto tag = call.text(key)) filter.labels.push_back({std::string(key), *tag});
  }
  for (const std::string& text : call.texts("label")) {
    const auto label = parse_wanted_label(text);
    if (!label) throw Failure(400, fmt::format("label is '{}', but must be KEY=VALUE.", text));
    filter.labels.push_back(*label);
  }
  return filter;
}

Filter requested_baseline_filter(const Call& call) {
  Filter filter = requested_filter(call);
  const std::optional<Duration> from = time_parameter(call, "before_from_us");
  const std::optional<Duration> to = time_parameter(call, "before_to_us");
  if (from || to) std::tie(filter.from, filter.to) = std::pair(from, to);
  return filter;
}

Selection select_part(const Profile& profile, Filter filter, const Profile* compared) {
  if (filter.thread_name == "(unnamed)") filter.thread_name = "";
  // `thread` matches exactly if some thread has that full name, so that "worker 1" excludes "worker
  // 10".
  const auto has_whole_name = [&](const Profile* side) {
    return side != nullptr &&
           std::ranges::count(side->threads, filter.thread_name, &Thread::name) > 0;
  };
  if (!filter.thread_name.value_or("").empty() && !has_whole_name(&profile) &&
      !has_whole_name(compared)) {
    filter.threads = {*std::exchange(filter.thread_name, std::nullopt)};
  }
  return as_request_fault([&] { return Selection(profile, filter); });
}

}  // namespace stackwire::http::api
