#include <CLI/CLI.hpp>
#include <csignal>

#include "profile/analysis/groups.h"
#include "profile/writers/formats.h"
#include "protocol/recording/sampler.h"
#include "server/cli/commands.h"
#include "server/cli/quantities.h"
#include "server/cli/runtimes.h"
#include "server/cli/terminal.h"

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
  command->callback([&action, run, options] { action = [run, options] { return run(*options); }; });
  return {*command, *options};
}

CLI::Option* add_duration(CLI::App& command, const std::string& name,
                          std::optional<Duration>& duration, const std::string& description) {
  const auto parse = [&duration, name](const std::string& text) {
    duration = parse_duration(text);
    if (!duration) throw CLI::ValidationError(name, "expected a time such as 500ms, 5s or 2m");
  };
  return command.add_option_function<std::string>(name, parse, description)->type_name("TIME");
}

void add_refinement(CLI::App& command, InputOptions& input) {
  const auto add_list = [&](const char* name, std::vector<std::string>& values,
                            const char* description) {
    return command.add_option(name, values, description)
        ->allow_extra_args(false)
        ->type_name("NAME");
  };
  add_list("--source-map", input.source_maps, "Restore names, files and lines with this map")
      ->type_name("FILE");
  add_list("--user-tag", input.user_tags, "Keep only the samples with this user tag");
  add_list("--vm-tag", input.vm_tags, "Keep only the samples with this VM tag");
  add_duration(command, "--from", input.from, "Leave out what is before this time from the start");
  add_duration(command, "--to", input.to, "Leave out what is after this time from the start")
      ->each([&input](const std::string& text) {
        if (const auto to = parse_duration(text); to && *to <= input.from.value_or(Duration{})) {
          throw CLI::ValidationError("expected a time after --from");
        }
      });
}

void add_table_options(CLI::App& command, bool& json, std::size_t& top) {
  command.add_flag("--json", json, "Print JSON instead of a table");
  command.add_option("--top", top, "List only this many functions")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("N");
}

void add_native_input(CLI::App& command, InputOptions& input) {
  command.add_option("--symfs", input.symfs, "Look for binaries and debug files here first")
      ->allow_extra_args(false)
      ->type_name("DIR");
  command.add_flag("--no-inlines", input.no_inlines, "Show no frames for inlined functions");
  command.add_option("--event", input.event, "The event to read, if a perf recording has several")
      ->type_name("NAME");
}

CLI::Option* add_input(CLI::App& command, InputOptions& input) {
  add_native_input(command, input);
  add_refinement(command, input);
  return command.add_option("FILE", input.files, "Profiles in any known format; - is stdin");
}

void add_max_entries(CLI::App& command, std::size_t& entries, const std::string& what) {
  command
      .add_option("--max-entries", entries,
                  "Thin " + what + " to this many flame chart entries; 0 keeps it whole")
      ->check(CLI::NonNegativeNumber.description(""))
      ->capture_default_str()
      ->type_name("N");
}

void add_output(CLI::App& command, OutputOptions& output) {
  std::vector<std::string> formats;
  for (const OutputFormat& format : output_formats()) formats.emplace_back(format.name);
  command.add_option("-o,--output", output.path, "The file to write; .gz compresses, - is stdout")
      ->required();
  command.add_option("--format", output.format, "The format to write")
      ->check(CLI::IsMember(formats))
      ->capture_default_str();
  add_max_entries(command, output.max_entries, "the output");
}

void add_native_sampling(CLI::App& command, NativeOptions& native) {
  const auto choose = [&native](const std::string& name) {
    native.sampler = name == "perf"     ? SamplerKind::perf
                     : name == "ptrace" ? SamplerKind::ptrace
                                        : SamplerKind::automatic;
    if (native.wall && name == "perf")
      throw CLI::ValidationError("--wall", "needs --sampler ptrace");
  };
  command.add_flag("--wall", native.wall, "Sample blocked threads too, with ptrace");
  command
      .add_option_function<std::string>("--sampler", choose, "auto is perf, or ptrace if refused")
      ->check(CLI::IsMember({"auto", "perf", "ptrace"}));
  command.add_option("--stack-size", native.stack_bytes, "Bytes of stack that each sample copies")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(512U, 65'536U))
      ->capture_default_str()
      ->type_name("BYTES");
}

/// Returns the options that name a source.
std::vector<const CLI::Option*> add_runtimes(CLI::App& command, SourceOptions& sources) {
  const auto repeatable = [](CLI::Option* option, const std::string& type) {
    return option->allow_extra_args(false)->type_name(type);
  };
  const CLI::Validator address(address_fault, "");
  CLI::Option* dart = repeatable(
      command.add_option("--dart", sources.dart, "Sample the Dart VM that printed this URL"),
      "URL");
  using Texts = std::vector<std::string>;
  const auto add_cdp = [&sources](const Texts& addresses) {
    for (const std::string& text : addresses) sources.cdp.push_back({.address = text});
  };
  CLI::Option* cdp =
      repeatable(command.add_option_function<Texts>(
                     "--cdp", add_cdp, "Sample Node.js, Deno, Chromium or React Native"),
                 "HOST:PORT|URL");
  const auto choose = [&sources, &command, cdp](const Texts& choices) {
    std::size_t addresses = 0;
    auto choice = choices.begin();
    for (const CLI::Option* option : command.parse_order()) {
      if (option == cdp) ++addresses;
      if (!option->check_lname("target")) continue;
      if (addresses == 0 || !sources.cdp[addresses - 1].target.empty()) {
        throw CLI::ValidationError("--target", "each must follow a --cdp of its own");
      }
      sources.cdp[addresses - 1].target = *choice++;
    }
  };
  repeatable(
      command.add_option_function<Texts>(
          "--target", choose, "Of the --cdp before it, the target with this id, title or URL"),
      "TEXT");
  CLI::Option* firefox =
      repeatable(command.add_option("--firefox", sources.firefox,
                                    "Sample Firefox through its debugger server"),
                 "HOST:PORT");
  return {dart->check(address), cdp->check(address), firefox->check(address)};
}

/// `program` is what follows "--".
void add_sources(CLI::App& command, SourceOptions& sources,
                 const std::vector<std::string>& program) {
  sources.command = program;
  std::vector<const CLI::Option*> kinds = {
      add_input(command, sources.input),
      command.add_option("--pid", sources.pids, "Sample this process and its descendants")
          ->check(CLI::Range(1, INT_MAX).description(""))
          ->allow_extra_args(false)
          ->type_name("N"),
  };
  std::ranges::copy(add_runtimes(command, sources), std::back_inserter(kinds));
  command.add_option("--rate", sources.rate, "Samples a second, for each running thread")
      ->check(CLI::Range(1, kMaxRate))
      ->capture_default_str()
      ->type_name("HZ");
  command.add_option("--max-samples", sources.max_samples, "What a recording keeps of each source")
      ->check(CLI::PositiveNumber.description(""))
      ->capture_default_str()
      ->type_name("N");
  add_native_sampling(command, sources.native);
  command.footer("After --, a command to run and sample: stackwire " + command.get_name() +
                 " ... -- ./app ARGS");
  command.parse_complete_callback([kinds, &sources] {
    const auto given = [](const CLI::Option* kind) { return kind->count() > 0; };
    if (sources.command.empty() && std::ranges::none_of(kinds, given)) {
      throw CLI::RequiredError("A source, such as FILE, --pid N or -- COMMAND,");
    }
  });
}

void add_server(CLI::App& command, http::ServerOptions& server) {
  command.add_option("--port", server.port, "The port (9222, or a free one); 0 picks a free one")
      ->type_name("N");
  command
      .add_option("--host", server.host, "The address to listen on; beyond loopback, with a token")
      ->capture_default_str()
      ->type_name("ADDR");
  command.add_option("--token", server.access.token, "Demand this token of every request")
      ->envname(kTokenVariable);
  command.add_option("--allow-host", server.access.hosts, "Answer to this host name too")
      ->allow_extra_args(false)
      ->type_name("NAME");
  command
      .add_option("--allow-origin", server.access.origins, "Let this site's pages call the server")
      ->allow_extra_args(false)
      ->type_name("URL");
  command.add_option("--save-dir", server.archive.save_dir, "Write each recording to this folder")
      ->type_name("DIR");
  command
      .add_option("--max-memory", server.archive.memory_bytes,
                  "The memory for finished recordings (512MB)")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->type_name("SIZE");
  command.add_option("--perfetto-url", server.perfetto_url, "The Perfetto UI that the page opens")
      ->capture_default_str()
      ->type_name("URL");
}

void add_serve(CLI::App& app, Action& action, const std::vector<std::string>& program) {
  auto [command, options] =
      add_command(app, action, "serve", "Let DevTools and scripts record the sources", serve);
  add_sources(command, options.sources, program);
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
  command.add_option("--group-by", options.group_by, "What each row adds up")
      ->check(CLI::IsMember(std::vector<std::string>(kGroupings.begin(), kGroupings.end())))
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
  try {
    return cli::run(argc, argv);
  } catch (const std::bad_alloc&) {
    cli::log(LogLevel::error, "out of memory");
  } catch (const std::exception& error) {
    cli::log(LogLevel::error, error.what());
  }
  return cli::kFailure;
}
