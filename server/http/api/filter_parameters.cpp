#include <fmt/core.h>

#include <algorithm>

#include "profile/base/error.h"
#include "profile/base/scanning.h"
#include "server/http/api/call.h"

namespace stackwire::http::api {
namespace {

std::optional<Duration> time_parameter(const Call& call, std::string_view name) {
  const auto count = call.number<std::int64_t>(name, 0, kMaxTime.count() / 1000);
  return count ? std::optional<Duration>(std::chrono::microseconds(*count)) : std::nullopt;
}

}  // namespace

Filter requested_filter(const Call& call) {
  Filter filter{.metric = call.text("metric").value_or(""),
                .from = time_parameter(call, "from_us"),
                .to = time_parameter(call, "to_us"),
                .pid = call.number<std::int64_t>("pid", INT64_MIN, INT64_MAX),
                .tid = call.number<std::uint64_t>("tid", 0, UINT64_MAX),
                .thread_name = call.text("thread"),

                .ignore = call.text("ignore").value_or("")};
  // The flame graph's `focus` is a bar's id, so there only other text is a regular expression.
  if (const auto focus = call.text("focus"); focus && !parse_number<std::uint32_t>(*focus))
    filter.focus = *focus;
  if (const auto process = call.text("process")) filter.processes = {*process};
  for (const std::string_view key : {kVmTagKey, kUserTagKey}) {
    if (const auto tag = call.text(key)) filter.labels.push_back({std::string(key), *tag});
  }
  if (const auto text = call.text("label")) {
    const auto label = parse_wanted_label(*text);
    if (!label) throw Failure(400, fmt::format("label is '{}', and must be KEY=VALUE.", *text));
    filter.labels.push_back(*label);
  }
  return filter;
}

Selection select_part(const Profile& profile, Filter filter) {
  // `thread` means a whole name where a thread has it, so that "worker 1" leaves out "worker 10".
  if (filter.thread_name &&
      std::ranges::count(profile.threads, *filter.thread_name, &Thread::name) == 0) {
    filter.threads = {*std::exchange(filter.thread_name, std::nullopt)};
  }
  try {
    return {profile, filter};
  } catch (const Error& error) {
    throw Failure(400, error.what());
  }
}

}  // namespace stackwire::http::api
