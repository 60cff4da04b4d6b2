#include <fmt/format.h>
#include <unistd.h>

#include <cctype>
#include <filesystem>
#include <iostream>

#include "profile/base/error.h"
#include "profile/base/terminal_text.h"
#include "profile/render/format.h"
#include "profile/render/summary_text.h"
#include "protocol/recording/recording.h"
#include "server/app/journal.h"
#include "server/app/profile_output.h"
#include "server/cli/commands/commands.h"
#include "server/cli/commands/recording_lifetime.h"
#include "server/cli/commands/shown_sources.h"
#include "server/cli/terminal/progress.h"
#include "server/cli/terminal/terminal.h"
#include "server/system/procfs.h"

namespace stackwire::cli {
namespace {

/// The program's name, in characters that need no quotes in a shell.
std::string plain_program_name(const SourceOptions& sources) {
  std::string name;
  if (!sources.command.empty()) {
    name = std::filesystem::path(sources.command.front()).filename();
  } else if (!sources.pids.empty()) {
    const int pid = sources.pids.front();
    if (const std::optional<procfs::Status> status = procfs::status(pid, pid)) name = status->name;
  }
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name.empty() ? "profile" : name;
}

/// "out/base.json.gz" becomes "out/base-2.json.gz".
std::string path_of_run(std::string_view path, int run) {
  const std::size_t name = path.rfind('/') + 1;
  std::size_t ending = path.ends_with(".gz") ? path.size() - 3 : path.size();
  if (const std::size_t dot = path.substr(0, ending).rfind('.'); dot != path.npos && dot > name)
    ending = dot;
  for (const OutputFormat& format : output_formats()) {
    if (const std::size_t at = path.rfind(format.extension);
        at != path.npos && at > name && at + format.extension.size() >= ending)
      ending = std::min(ending, at);
  }
  return fmt::format("{}-{}{}", path.substr(0, ending), run, path.substr(ending));
}

std::string quoted_for_shell(const std::string& path) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./").find(letter) != std::string_view::npos;
  };
  if (std::ranges::all_of(path, is_plain)) return path;
  std::string quoted = "'";
  for (const char letter : path) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

/// Prints a one-screen summary, and how to open the file. The profile's warnings are already
/// logged.
void show_summary(const Profile& profile, const RecordOptions& options, const OutputOptions& output,
                  const FindSource& find) {
  constexpr std::uint64_t kFewSamples = 100;
  // Leave room for the line before the summary, two lines after it, and the shell's prompt.
  constexpr std::size_t kOtherLines = 4;
  const Report report =
      make_report(profile, {.summary = true, .own_paths = options.sources.input.filter.own_paths});
  const std::size_t screen =
      std::max(lines_of_terminal(STDERR_FILENO).value_or(0), kLinesOfAScreen);
  const SourceLookup source_of =
      shown_sources(profile, [&](const std::string& url) { return find(url, "").text; });
  std::cerr << with_unicode_controls_escaped(
                   summary_text(report, screen - kOtherLines, style_of(STDERR_FILENO), source_of))
            << '\n';
  if (report.samples > 0 && report.samples < kFewSamples) {
    log(LogLevel::warning, fmt::format("only {} samples were taken, so the percentages are rough. "
                                       "Record for longer, or with a higher --rate.",
                                       report.samples));
  }
  // No copy of the stack is large enough to unwind the JIT code of a runtime that is not read.
  if (report.truncated > report.samples / 20 &&
      std::ranges::count(profile.diagnostics, "runtime_not_read", &Diagnostic::code) == 0) {
    log(LogLevel::warning, fmt::format("{} of the stacks are truncated. Try a larger --stack-size.",
                                       share_text(report.truncated, report.samples)));
  }
  const std::string path = quoted_for_shell(output.path);
  log(LogLevel::info,
      app::format_of(output).opens_in_browser
          ? "to see it: xdg-open " + path
          : fmt::format("to see it: stackwire open {0}   or: stackwire report {0}", path));
}

int record_once(const RecordOptions& options, const OutputOptions& destination, Signals& signals) {
  const app::Frontend frontend = terminal_frontend(options.sources.input);
  app::ProfileOutput output(destination, frontend);
  SourceOptions source_options = options.sources;
  source_options.source_roots = destination.source_roots;
  app::Sources sources(source_options, frontend);
  const Service& service = sources.service;
  wait_for_sources(sources, signals);
  app::Journal journal(service, destination.path);
  Recording recording(service, service.targets.front(), service.interval);
  release_sources(sources);
  if (!sources.command && !options.duration && sources.count(Presence::attached) > 0)
    log(LogLevel::info, sources.follows_restarts ? "recording until Ctrl-C"
                                                 : "recording until the program ends, or Ctrl-C");

  using Seconds = std::chrono::duration<double>;
  const Timestamp start = monotonic_now();
  std::optional<ProgressLine> progress(
      std::in_place, "recording",
      sources.command ? ProgressLine::Placement::right_edge : ProgressLine::Placement::own_line);
  const int status = wait_until_done(sources, signals, options.duration, [&] {
    progress->show(fmt::format("{:.1f} s, {} samples", Seconds(monotonic_now() - start).count(),
                               recording.samples()));
  });
  progress.reset();

  const std::shared_ptr<const Profile> profile = std::move(recording).finish();
  output.write(*profile, service.find_source);
  journal.discard();
  if (destination.path != "-") {
    log(LogLevel::info,
        fmt::format("wrote {} samples over {:.2f} s to {}", profile->sample_count(),
                    Seconds(profile->end() - profile->start()).count(), destination.path));
    if (options.runs == 0 && !profile->is_empty())
      show_summary(*profile, options, destination, service.find_source);
  }
  if (!sources.command) return status;
  warn_of_orphans(*sources.command);
  // The second Ctrl-C has gone to the command too, and may have ended it.
  return signals.saw_ctrl_c() ? sources.command->exit_status().value_or(status) : status;
}

}  // namespace

int record(const RecordOptions& options) {
  Signals signals;
  warn_of_unused_options(options.sources);
  warn_of_unused_options(options.output);
  OutputOptions output = options.output;
  if (output.path.empty())
    output.path = app::unused_file_name(plain_program_name(options.sources),
                                        app::format_of(options.output).extension);
  if (options.runs == 0) return record_once(options, output, signals);

  for (int run = 1; run <= options.runs; ++run) {
    OutputOptions of_run = output;
    of_run.path = path_of_run(output.path, run);
    const int status = record_once(options, of_run, signals);
    if (status == 0 && !signals.saw_ctrl_c() && !signals.was_told_to_end()) continue;
    log(LogLevel::error,
        fmt::format("run {} of {} failed or was interrupted, so do not use {} in a comparison", run,
                    options.runs, of_run.path));
    return status == 0 ? 1 : status;
  }
  return 0;
}

}  // namespace stackwire::cli
