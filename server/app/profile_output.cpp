#include "server/app/profile_output.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <filesystem>

#include "profile/base/encoding.h"
#include "profile/base/terminal_text.h"
#include "profile/base/text.h"
#include "profile/query/downsample.h"
#include "profile/query/time_chart.h"
#include "server/app/source_text.h"

namespace stackwire::app {
namespace {

/// DevTools loads a file as one JavaScript string, and V8 has none longer than 512 MiB.
constexpr std::size_t kNearlyTooLargeBytes = std::size_t{450} << 20;

OutputGenerator with_progress(OutputGenerator content, Progress progress, std::size_t& bytes) {
  while (auto piece = content.next()) {
    bytes += piece->size();
    if (progress) progress(fmt::format("{} MiB", bytes >> 20));
    co_yield std::move(*piece);
  }
}

/// Escapes control characters, so that names in a profile cannot act as terminal commands. Files
/// get the names unchanged.
OutputGenerator escaped_for_terminal(OutputGenerator content) {
  while (const auto piece = content.next()) {
    std::string lines;
    for (const std::string escaped = with_unicode_controls_escaped(*piece);
         const char byte : escaped)
      lines += static_cast<unsigned char>(byte) < ' ' && byte != '\n' ? printable({&byte, 1})
                                                                      : std::string(1, byte);
    co_yield std::move(lines);
  }
}

}  // namespace

const OutputFormat& format_of(const OutputOptions& options) {
  return options.format.empty() ? output_format_of_path(options.path)
                                : output_format(options.format);
}

ProfileOutput::ProfileOutput(const OutputOptions& options, Frontend frontend)
    : format_(format_of(options)),
      path_(options.path),
      max_entries_(options.max_entries),
      embeds_sources_(options.embed_sources),
      frontend_(std::move(frontend)),
      file_(options.path) {
  if (embeds_sources_ && !format_.holds_sources) {
    throw Error(fmt::format("sources can be embedded only in the devtools format, not in {}",
                            format_.name));
  }
}

void ProfileOutput::write(const Selection& whole, const FindSource& find_source) {
  const Log& log = frontend_.log;
  const std::shared_ptr<const Profile> downsampled = downsample(whole, max_entries_);
  if (downsampled) frontend_.show({downsampled->diagnostics.back()});
  const Selection selection = downsampled ? *downsampled : whole;
  if (format_.shows_only_time) {
    for (const Diagnostic& scale : TimeChart(selection).legend()) log(LogLevel::info, scale.text);
  }
  if (format_.holds_one_metric) warn_of_other_metrics(selection, log);
  std::size_t bytes = 0;
  OutputGenerator content = with_progress(
      embeds_sources_
          ? write_trace_with_sources(selection, sources_to_embed(selection, find_source, log))
          : format_.write(selection),
      path_ == "-" ? nullptr
                   : frontend_.start_progress(fmt::format("writing {}", file_name(path_))),
      bytes);
  if (path_.ends_with(".gz") && !format_.compressed) content = gzip(std::move(content));
  if (file_.is_terminal()) content = escaped_for_terminal(std::move(content));
  file_.write(std::move(content));
  if (bytes > kNearlyTooLargeBytes && format_.is_for_devtools) {
    log(LogLevel::warning,
        fmt::format("The output has {} MiB of JSON, and DevTools may fail to "
                    "open more than 512. Select a shorter time range with --from and --to.",
                    bytes >> 20));
  }
}

void warn_of_other_metrics(const Selection& selection, const Log& log) {
  for (const Selection& other : selection.threads_in_other_metrics()) {
    const Profile& profile = other.profile();
    log(LogLevel::warning,
        fmt::format("The output has only the metric {}. Threads that were measured in "
                    "{} are left out, such as '{}'.",
                    selection.metric().name, other.metric().name,
                    profile.title_of(profile[other.threads().front()])));
  }
}

std::string unused_file_name(std::string_view subject, std::string_view ending) {
  const std::string stem =
      fmt::format("{}-{:%Y%m%d-%H%M%S}", subject, fmt::localtime(std::time(nullptr)));
  std::string name = stem + std::string(ending);
  std::error_code unknown;
  // The suffix is "_2", because "-2" would look like the second of several --runs.
  for (int copy = 2; std::filesystem::exists(name, unknown) ||
                     std::filesystem::exists(name + ".partial", unknown);
       ++copy)
    name = fmt::format("{}_{}{}", stem, copy, ending);
  return name;
}

}  // namespace stackwire::app
