#include <CLI/CLI.hpp>
#include <csignal>

#include "profile/query/report.h"
#include "protocol/recording/sampler.h"
#include "server/cli/commands/commands.h"
#include "server/cli/commands/flags.h"
#include "server/cli/terminal/help.h"
#include "server/cli/terminal/terminal.h"
#include "server/sources/helper_processes.h"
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

void add_source_roots(CLI::App& command, SourceOptions& sources) {
  command
      .add_option("--source-root", sources.source_roots,
                  "Allow DevTools and the page to show source files from this folder")
      ->allow_extra_args(false)
      ->type_name("DIR");
}

void add_serve(CLI::App& app, Action& action, const std::vector<std::string>& program) {
  auto [command, options] =
      add_command(app, action, "serve",
                  "Start a server, and record from DevTools, the web page or scripts", serve);
  add_sources(command, options.sources, program);
  command.add_flag("--accept-runtimes", options.sources.accept_runtimes,
                   "Let runtimes connect to /runtime and send their own samples");
  add_duration(command, "--keep", options.keep,
               "Sample continuously, and include this much history in each recording")
      ->check([](const std::string& text) {
        return parse_duration(text) > kMaxKeep ? "the limit is 1h" : "";
      });
  add_max_entries(command, options.max_entries, "traces for DevTools");
  add_server(command, options.server);
  command.add_flag("--open", options.open, "Open the page in a browser");
  add_source_roots(command, options.sources);
}

void add_open(CLI::App& app, Action& action) {
  auto [command, options] =
      add_command(app, action, "open", "Show profiles in a browser", open_files);
  add_input(command, options.sources.input)->required();
  add_source_roots(command, options.sources);
  add_port(command, options.server);
}

void add_record(CLI::App& app, Action& action, const std::vector<std::string>& program) {
  auto [command, options] =
      add_command(app, action, "record", "Record a command, process or runtime to a file", record);
  add_sources(command, options.sources, program);
  add_output(command, options.output);
  add_duration(command, "-d,--duration", options.duration, "Stop after this long, such as 5s");
  const auto check_runs = [&record = options, &program](const std::string&) -> std::string {
    if (record.output.path == "-") return "each run needs a file, so -o cannot be -";
    return program.empty() && !record.duration ? "needs a command to run, or a --duration" : "";
  };
  command.add_option("--runs", options.runs, "Record this many times, to numbered files for diff")
      ->check(CLI::Range(1, 1000))
      ->check(check_runs)
      ->type_name("N");
}

void add_top(CLI::App& app, Action& action, const std::vector<std::string>& program) {
  auto [command, options] = add_command(
      app, action, "top", "Show the busiest threads, functions and waits as they run", top);
  add_sources(command, options.sources, program);
  add_duration(command, "-d,--duration", options.duration, "Stop after this long, such as 5s");
  add_duration(command, "--refresh", options.refresh, "The time between updates (default: 1s)")
      ->check([](const std::string& text) {
        return parse_duration(text) < std::chrono::milliseconds(100) ? "expected 100ms or more"
                                                                     : "";
      });
}

void add_dump(CLI::App& app, Action& action, const std::vector<std::string>& program) {
  auto [command, options] = add_command(
      app, action, "dump", "Print what every thread and task is doing, and any deadlock", dump);
  add_sources(command, options.sources, program);
  add_duration(command, "-d,--duration", options.duration,
               "Observe for this long first (default: 250ms, or 1s for a command)");
  command.add_flag("--json", options.table.json, "Print JSON instead of text");
  command.add_flag("--full", options.table.full, "Show every frame and every name");
}

void add_convert(CLI::App& app, Action& action) {
  auto [command, options] = add_command(
      app, action, "convert", "Convert profiles to another format, merged into one file", convert);
  add_input(command, options.input)->required();
  add_output(command, options.output)->required();
}

void add_report(CLI::App& app, Action& action) {
  auto [command, options] =
      add_command(app, action, "report", "Print time by thread and by function", report);
  add_input(command, options.input)->required();
  add_table_options(command, options.table);
  add_questions(command, options);
}

void add_gate(CLI::App& command, GateOptions& gate) {
  add_table_options(command, gate.table);
  command.add_flag("--markdown", gate.markdown, "Print Markdown, for a pull request comment")
      ->excludes("--json");
  const auto parse_limit = [&limit = gate.fail_above](const std::string& text) {
    limit = parse_percentage(text);
    if (!limit) throw CLI::ValidationError("--fail-above", "expected a percentage such as 10%");
  };
  command
      .add_option_function<std::string>(
          "--fail-above", parse_limit,
          "Exit with status 1 if wall time, CPU time or peak memory grew by more than this")
      ->type_name("PERCENT");
}

void add_diff(CLI::App& app, Action& action) {
  auto [command, options] =
      add_command(app, action, "diff", "Print the functions whose time changed most", diff);
  const auto add_file = [&diff = command](const char* name, std::vector<std::string>& side,
                                          const char* description) {
    return diff.add_option_function<std::string>(
        name, [&side](const std::string& path) { side = {path}; }, description);
  };
  CLI::Option* first =
      add_file("BEFORE", options.before, "The old profile, in any supported format");
  first->needs(add_file("AFTER", options.after, "The new profile"));
  CLI::Option* before =
      command.add_option("--before", options.before, "Profiles of several runs of the old program");
  CLI::Option* after =
      command.add_option("--after", options.after, "Profiles of several runs of the new program");
  before->needs(after)->excludes(first)->type_name("FILE");
  after->needs(before)->type_name("FILE");
  command.parse_complete_callback([&sides = options, before] {
    if (sides.before.empty())
      throw CLI::RequiredError("BEFORE and AFTER, or --before and --after,");
    sides.are_runs = before->count() > 0;
  });
  add_native_input(command, options.input);
  add_refinement(command, options.input);
  add_gate(command, options.gate);
}

void add_compare(CLI::App& app, Action& action) {
  auto [command, options] =
      add_command(app, action, "compare",
                  "Run two commands alternately, and test whether the new one is slower", compare);
  const auto check_command = [](const std::string& text) {
    return text.find_first_not_of(" \t\n") == text.npos ? "expected a command" : "";
  };
  command.add_option("OLD", options.commands[0], "The old command line, in quotes")
      ->check(check_command)
      ->required();
  command.add_option("NEW", options.commands[1], "The new command line, in quotes")
      ->check(check_command)
      ->required();
  add_duration(command, "--max-time", options.max_time,
               "Stop after this long, even without a verdict (default: 1m, but at least 20 pairs)");
  add_gate(command, options.gate);
  add_native_input(command, options.sources.input);
  add_refinement(command, options.sources.input);
  add_sampling(command, options.sources);
}

void add_help_files(CLI::App& app, Action& action) {
  const auto print = [&action](std::string text) {
    action = [text = std::move(text)] {
      print_result(text);
      return 0;
    };
  };
  app.add_subcommand("completion", "Print a shell completion script")
      ->add_option_function<std::string>(
          "SHELL",
          [&app, print](const std::string& shell) { print(completion_script(app, shell)); })
      ->check(CLI::IsMember({"bash", "fish", "zsh"}))
      ->required();
  // Only packaging needs this command, so an empty group keeps it out of the help.
  app.add_subcommand("manual")->group("")->callback([&app, print] { print(manual_page(app)); });
}

/// Every user can read a process's arguments, so the value of --token is overwritten there.
void hide_token(std::span<char*> arguments) {
  constexpr std::string_view kJoined = "--token=";
  std::string_view previous;
  for (char* argument : arguments) {
    const std::string_view word = argument;
    const std::size_t kept = previous == "--token"       ? 0
                             : word.starts_with(kJoined) ? kJoined.size()
                                                         : word.size();
    std::fill(argument + kept, argument + word.size(), 'x');
    previous = word;
  }
}

int run(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  hide_token(std::span(argv, argc));
  CLI::App app("Record any program from Chrome DevTools, and convert between profile formats.",
               "stackwire");
  app.footer(examples_of(""));
  app.set_version_flag("--version", "stackwire " STACKWIRE_VERSION);
  app.add_flag_callback("-v,--verbose", show_debug_messages, "Log connections and requests");
  app.require_subcommand(1)->fallthrough();
  Action action;
  std::vector<std::string> program;
  add_serve(app, action, program);
  add_record(app, action, program);
  add_top(app, action, program);
  add_dump(app, action, program);
  add_open(app, action);
  add_convert(app, action);
  add_report(app, action);
  add_diff(app, action);
  add_compare(app, action);
  add_help_files(app, action);

  program = split_off_program(app, words);
  try {
    // CLI11 takes the words in reverse.
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    const std::string advice = advice_on_unknown_word(app, words);
    log(LogLevel::error, (advice.empty() ? error.what() : advice) + " (see --help)");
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
    if (const auto status = run_if_helper_process(argc, argv)) return *status;
    return cli::run(argc, argv);
  } catch (const std::bad_alloc&) {
    cli::log(LogLevel::error, "out of memory");
  } catch (const std::exception& error) {
    cli::log(LogLevel::error, error.what());
  }
  return cli::kFailure;
}
