#include "profile/formats/input/parsing.h"

#include <fmt/core.h>

#include <cmath>

#include "profile/base/text.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kNewerFormatVersion{
    "newer_format_version",
    "This is version {} of the {} format. stackwire knows it only up to version {}, so some data "
    "may be missing. Upgrade stackwire."};

}  // namespace

std::optional<std::int32_t> take_position(std::string_view& text) {
  const std::size_t colon = text.find_last_not_of("0123456789");
  if (colon == std::string_view::npos || text[colon] != ':') return std::nullopt;
  const auto position = parse_number<std::int32_t>(text.substr(colon + 1));
  if (position) text = text.substr(0, colon);
  return position;
}

std::optional<Duration> scaled(double count, Duration unit) {
  const double nanoseconds = count * static_cast<double>(unit.count());
  const bool possible = std::abs(nanoseconds) < static_cast<double>(kMaxTime.count());
  return possible ? std::optional(Duration(std::llround(nanoseconds))) : std::nullopt;
}

std::string address_name(std::string_view library, std::uint64_t offset) {
  return fmt::format("{}{}{:#x}", file_name(library), library.empty() ? "" : "+", offset);
}

ThreadIndex identified_thread(ProfileBuilder& builder, const ThreadIdentity& known,
                              const ThreadIdentity& found, Pacing pacing) {
  const ProcessIndex process = builder.process(known.pid.value_or(found.pid.value_or(0)));
  const ThreadIndex thread =
      builder.thread(process, known.tid.value_or(found.tid.value_or(0)), pacing);
  if (builder.draft()[process].name.empty()) builder.set_name(process, found.process_name);
  if (builder.draft()[thread].name.empty()) builder.set_name(thread, found.thread_name);
  builder.set_name(process, known.process_name);
  builder.set_name(thread, known.thread_name);
  return thread;
}

void add_or_lose(ProfileBuilder& builder, ThreadIndex thread, Sample sample,
                 std::optional<StackId> stack) {
  if (stack) {
    sample.stack = *stack;
  } else {
    builder.lose(loss::kUnknownNode);
    sample = {.time = sample.time, .duration = sample.duration, .count = 0};
  }
  builder.add_sample(thread, sample);
}

void check_version(ProfileBuilder& builder, std::string_view format, std::int64_t version,
                   std::int64_t known) {
  if (version <= known) return;
  builder.warn(kNewerFormatVersion(version, format, known));
}

}  // namespace stackwire
