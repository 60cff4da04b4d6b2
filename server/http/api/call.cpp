#include "server/http/api/call.h"

#include <fmt/core.h>

#include "profile/base/encoding.h"
#include "profile/base/scanning.h"
#include "profile/query/code_ids.h"
#include "profile/query/downsample.h"

namespace stackwire::http::api {
namespace {

const OutputFormat& requested_format(const Call& call) {
  const std::optional<std::string> name = call.text("format");
  return *as_request_fault([&] { return name ? &output_format(*name) : output_formats().data(); });
}

}  // namespace

std::optional<std::string> Call::text(std::string_view name) const {
  std::vector<std::string> given = texts(name);
  if (given.empty()) return std::nullopt;
  return std::move(given.front());
}

std::vector<std::string> Call::texts(std::string_view name) const {
  std::vector<std::string> given;
  for (auto [entry, end] = request.query.equal_range(name); entry != end; ++entry) {
    if (!entry->second.empty()) given.push_back(entry->second);
  }
  return given;
}

template <class Number>
std::optional<Number> Call::number(std::string_view name, Number least, Number most) const {
  const std::optional<std::string> given = text(name);
  if (!given) return std::nullopt;
  if (const auto value = parse_number<Number>(*given); value >= least && value <= most)
    return value;
  throw Failure(400, fmt::format("{} is '{}', but must be a {}number from {} to {}.", name, *given,
                                 std::is_integral_v<Number> ? "whole " : "", least, most));
}

template std::optional<double> Call::number(std::string_view, double, double) const;
template std::optional<std::int64_t> Call::number(std::string_view, std::int64_t,
                                                  std::int64_t) const;
template std::optional<std::uint64_t> Call::number(std::string_view, std::uint64_t,
                                                   std::uint64_t) const;

std::vector<std::uint64_t> Call::code_ids(std::string_view name) const {
  // A comparison looks for each id among all functions.
  constexpr std::size_t kMostIds = 100;
  std::vector<std::uint64_t> ids;
  for (const std::string& given : texts(name)) {
    const std::optional<std::uint64_t> parsed = parse_id(given);
    if (parsed.value_or(0) == 0) {
      throw Failure(
          400, fmt::format("{} is '{}', but must be a function_id or a library_id.", name, given));
    }
    ids.push_back(*parsed);
  }
  if (ids.size() > kMostIds)
    throw Failure(400, fmt::format("{} can be given {} times at most.", name, kMostIds));
  return ids;
}

RecordingSummary Call::recording(std::string_view recording_id) const {
  if (auto summary = backend.archive.find(recording_id)) return std::move(*summary);
  throw Failure(404, fmt::format("There is no recording '{}'. It may have been deleted, or dropped "
                                 "to make room.",
                                 recording_id));
}

const Target& Call::target(std::string_view target_id) const {
  if (target_id == "default") return backend.service.targets.front();
  if (const Target* found = backend.service.find(target_id)) return *found;
  throw Failure(404, fmt::format("There is no target '{}'. /api/targets lists them.", target_id));
}

Download::Download(const Call& call)
    : format_(requested_format(call)),
      gzip_(call.number<std::int64_t>("gzip", 0, 1) == 1 && !format_.compressed),
      filter_(requested_filter(call)),
      max_entries_(call.number<std::uint64_t>("max_entries", 0, UINT32_MAX).value_or(0)) {}

Response Download::of(std::shared_ptr<const Profile> profile,
                      const RecordingSummary& summary) const {
  const Selection selection = select_part(*profile, filter_);
  const std::shared_ptr<const Profile> downsampled = downsample(selection, max_entries_);
  OutputGenerator content = as_request_fault([&] {
    return downsampled ? format_.write(*downsampled).holding(downsampled)
                       : format_.write(selection).holding(std::move(profile));
  });
  return {.content_type = "application/octet-stream",
          .headers = {{"Content-Disposition",
                       fmt::format(R"(attachment; filename="{}{}{}{}")", file_stem(summary),
                                   selection.is_whole() ? "" : "-selection", format_.extension,
                                   gzip_ ? ".gz" : "")}},
          .stream = gzip_ ? gzip(std::move(content)) : std::move(content)};
}

}  // namespace stackwire::http::api
