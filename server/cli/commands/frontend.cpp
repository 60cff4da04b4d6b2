#include <fmt/core.h>

#include "profile/formats/formats.h"
#include "server/cli/commands/commands.h"
#include "server/cli/terminal/progress.h"

namespace stackwire::cli {
namespace {

/// --symfs and --no-inlines affect symbolization, and most formats are symbolized already.
void warn_of_unused_symbol_options(std::string_view name, NativeFrames frames,
                                   const InputOptions& options) {
  const auto warn = [&](std::string_view option) {
    log(LogLevel::warning,
        fmt::format("{} has no effect on {}, whose frames are already symbolized.", option, name));
  };
  const bool reads_binaries =
      frames != NativeFrames::names && frames != NativeFrames::names_with_inlines;
  const bool knows_inlines =
      frames == NativeFrames::addresses || frames == NativeFrames::names_with_inlines ||
      (frames == NativeFrames::names_and_addresses && !options.symfs.empty());
  if (options.no_inlines && !knows_inlines) warn("--no-inlines");
  if (!options.symfs.empty() && !reads_binaries) warn("--symfs");
}

}  // namespace

app::Frontend terminal_frontend(const InputOptions& options) {
  const auto start_progress = [](std::string_view work) -> app::Progress {
    return std::bind_front(&ProgressLine::show, std::make_shared<ProgressLine>(work));
  };
  const auto on_file_read = [options](std::string_view name, std::string_view format) {
    warn_of_unused_symbol_options(name, input_format(format).native_frames, options);
  };
  return {log, with_advice, start_progress, on_file_read};
}

void warn_of_unused_options(const SourceOptions& options) {
  if (!options.command.empty() || !options.pids.empty() || !options.groups.empty()) return;
  const NativeOptions& native = options.native;
  const bool has_files = !options.input.files.empty();
  for (const auto& [option, is_given] : std::initializer_list<std::pair<const char*, bool>>{
           {"--wall", options.wall},
           {"--sampler", native.sampler != SamplerKind::automatic},
           {"--stack-size", native.stack_bytes != 0},
           {"--no-script-frames", !native.script_frames},
           {"--unwind", native.unwind != Unwinding::dwarf},
           {"--no-waits", !native.waits},
           {"--no-inlines", options.input.no_inlines && !has_files},
           {"--symfs", !options.input.symfs.empty() && !has_files}}) {
    if (is_given)
      log(LogLevel::warning,
          fmt::format("{} has no effect without a command or a --pid to sample.", option));
  }
}

void warn_of_unused_options(const OutputOptions& options) {
  if (!options.embed_sources && !options.source_roots.empty())
    log(LogLevel::warning, "--source-root has no effect without --embed-sources.");
}

}  // namespace stackwire::cli
