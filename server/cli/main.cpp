#include <CLI/CLI.hpp>
#include <csignal>

#include "profile/query/report.h"
#include "protocol/recording/sampler.h"
#include "server/cli/flags.h"
#include "server/cli/options.h"
#include "server/cli/terminal.h"
#include "server/system/mapping_guard.h"

namespace stackwire::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

/// What the chosen subcommand does, once its options are parsed.
using Action = std::function<int()>;

template <class Options>
std::pair<CLI::App&, Options&> add_command(CLI::App& app, Action& action, const std::string& name,
                                           const std::string& description,
                                           int (*run)(const Options&)) {
  auto options = std::make_shared<Options>();
  CLI::App* command = app.add_subcommand(name, description);
  command->footer(examples_of(name));
  command->callback([&action, run, options] { action = [run, options] { return run(*options); }; });
  return {*command, *options};
}

void add_serve(CLI::App& app, Action& action, const std::vector<std::string>& program) {
  auto [command, options] =
      add_command(app, action, "serve", "Let DevTools and scripts record the sources", serve);
  add_sources(command, options.sources, program);
  command.add_flag("--accept-runtimes", options.sources.accept_runtimes,
                   "Let runtimes dial in at /runtime and send their own samples");
  add_duration(command, "--keep", options.keep,
               "Sample all the time, and start each recording this far in the past")
      ->check([](const std::string& text) {
        return parse_duration(text) > kMaxKeep ? "the limit is 1h" : "";
      });
  add_max_entries(command, options.max_entries, "what DevTools' panel gets");
  add_server(command, options.server);
  command.add_flag("--open", options.open, "Open the page in a browser");
  command
      .add_option("--source-root", options.sources.source_roots,
                  "Let DevTools show the files under this folder as source")
      ->allow_extra_args(false)
      ->type_name("DIR");
}

void add_record(CLI::App& app, Action& action, const std::vector<std::string>& program) {
  auto [command, options] =
      add_command(app, action, "record", "Record the sources to a file", record);
  add_sources(command, options.sources, program);
  add_output(command, options.output);
  add_duration(command, "--duration", options.duration, "Stop after this long, such as 5s");
}

/// Takes what follows "--" off the command line of serve and record: it is not stackwire's.
std::vector<std::string> split_off_program(int& argc, char** argv) {
  char** end = argv + argc;
  char** dashes = std::find(argv, end, std::string_view("--"));
  char** name = std::find_if(argv + 1, dashes, [](const char* word) { return word[0] != '-'; });
  const std::string_view command = name == dashes ? "" : *name;
  if (dashes == end || (command != "serve" && command != "record")) return {};
  argc = static_cast<int>(dashes - argv);
  return {dashes + 1, end};
}

void add_convert(CLI::App& app, Action& action) {
  auto [command, options] =
      add_command(app, action, "convert", "Write profiles as one file in another format", convert);
  add_input(command, options.input)->required();
  add_output(command, options.output);
}

void add_report(CLI::App& app, Action& action) {
  auto [command, options] =
      add_command(app, action, "report", "Print time by thread and by function", report);
  add_input(command, options.input)->required();
  add_table_options(command, options.json, options.top);
  command.add_option("--group-by", options.group_by, "What each row adds up: " + grouping_names())
      ->check([](const std::string& name) {
        return is_grouping(name) ? "" : "expected " + grouping_names();
      })
      ->capture_default_str();
}

void add_diff(CLI::App& app, Action& action) {
  auto [command, options] =
      add_command(app, action, "diff", "Print the functions whose time changed most", diff);
  command.add_option("BEFORE", options.before, "A profile in any known format")->required();
  command.add_option("AFTER", options.after, "The one to compare with it")->required();
  add_native_input(command, options.input);
  add_refinement(command, options.input);
  add_table_options(command, options.json, options.top);
  const auto parse_limit = [&limit = options.fail_above](const std::string& text) {
    limit = parse_percentage(text);
    if (!limit) throw CLI::ValidationError("--fail-above", "expected a percentage such as 10%");
  };
  command
      .add_option_function<std::string>("--fail-above", parse_limit,
                                        "Exit with 1 if the busy time, or a function's self time, "
                                        "grew by more than this share of BEFORE's busy time")
      ->type_name("PERCENT");
}

int run(int argc, char** argv) {
  CLI::App app("Record any program from Chrome DevTools, and convert between profile formats.",
               "stackwire");
  app.footer(examples_of(""));
  app.set_version_flag("--version", "stackwire " STACKWIRE_VERSION);
  app.add_flag_callback("-v,--verbose", show_debug_messages, "Log connections and requests");
  app.require_subcommand(1)->fallthrough();
  Action action;
  const std::vector<std::string> program = split_off_program(argc, argv);
  add_serve(app, action, program);
  add_record(app, action, program);
  add_convert(app, action);
  add_report(app, action);
  add_diff(app, action);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    log(LogLevel::error, std::string(error.what()) + " (see --help)");
    return kBadUsage;
  }
  return action();
}

}  // namespace
}  // namespace stackwire::cli

int main(int argc, char** argv) {
  using namespace stackwire;
  cli::make_failed_writes_errors();
  enable_mapping_guards();
  try {
    return cli::run(argc, argv);
  } catch (const std::bad_alloc&) {
    cli::log(LogLevel::error, "out of memory");
  } catch (const std::exception& error) {
    cli::log(LogLevel::error, error.what());
  }
  return cli::kFailure;
}
