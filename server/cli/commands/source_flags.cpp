#include "server/cli/commands/flags.h"
#include "server/sources/remote/address.h"

namespace stackwire::cli {
namespace {

/// Returns the error message for an invalid runtime address, or an empty string.
std::string address_error(const std::string& text) {
  return remote::parse_address(text) ? ""
                                     : "expected HOST:PORT, an http:// or ws:// URL with a port, "
                                       "or an https:// or wss:// URL";
}

void add_native_sampling(CLI::App& command, SourceOptions& sources) {
  NativeOptions& native = sources.native;
  const auto choose = [&](const std::string& name) {
    native.sampler = name == "perf"     ? SamplerKind::perf
                     : name == "ptrace" ? SamplerKind::ptrace
                                        : SamplerKind::automatic;
    if (sources.wall && name == "perf")
      throw CLI::ValidationError("--wall", "needs --sampler ptrace");
  };
  command.add_flag("--wall", sources.wall, "Sample blocked threads too, with ptrace");
  command
      .add_option_function<std::string>("--sampler", choose,
                                        "The sampler to use. auto tries perf events, then ptrace")
      ->check(CLI::IsMember({"auto", "perf", "ptrace"}));
  command.add_flag_callback(
      "--no-script-frames", [&native] { native.script_frames = false; },
      "Show the native frames of interpreters and JITs, not script functions");
  command.add_flag_callback(
      "--no-waits", [&native] { native.waits = false; }, "Do not record context switches or waits");
  command.add_flag("--memory", native.memory, "Sample allocations too");
  command
      .add_option_function<std::string>(
          "--unwind",
          [&native](const std::string& how) {
            native.unwind = how == "fp" ? Unwinding::frame_pointers : Unwinding::dwarf;
          },
          "How to unwind stacks (default: dwarf). fp needs code built with frame pointers")
      ->check(CLI::IsMember({"dwarf", "fp"}));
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
  const CLI::Validator address(address_error, "");
  CLI::Option* dart = repeatable(
      command.add_option("--dart", sources.dart, "Sample the Dart VM with this service URL"),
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
  repeatable(command.add_option_function<Texts>(
                 "--target", choose, "Choose a target of the preceding --cdp by id, title or URL"),
             "TEXT");
  CLI::Option* firefox =
      repeatable(command.add_option("--firefox", sources.firefox,
                                    "Sample Firefox through its debugger server"),
                 "HOST:PORT");
  return {dart->check(address), cdp->check(address), firefox->check(address)};
}

/// Adds --name, --cgroup and --all, and returns them.
std::vector<const CLI::Option*> add_groups(CLI::App& command, SourceOptions& sources) {
  using Kind = native::GroupChoice::Kind;
  const auto add = [&](const std::string& flag, Kind kind, const std::string& help) {
    const auto choose = [&sources, flag, kind](const std::vector<std::string>& texts) {
      for (const std::string& text : texts) {
        if (text.empty()) throw CLI::ValidationError(flag, "it must not be empty");
        sources.groups.push_back({kind, text});
      }
    };
    return command.add_option_function<std::vector<std::string>>(flag, choose, help)
        ->allow_extra_args(false);
  };
  const auto choose_all = [&sources] { sources.groups.push_back({Kind::machine}); };
  return {add("--name", Kind::name, "Sample the processes with this name or title, across restarts")
              ->type_name("TEXT"),
          add("--cgroup", Kind::cgroup, "Sample the processes of a service or a container")
              ->type_name("PATH"),
          command.add_flag_callback("--all", choose_all, "Sample the whole machine")};
}

}  // namespace

void add_sampling(CLI::App& command, SourceOptions& sources) {
  command
      .add_option("-F,-r,--rate", sources.rate,
                  "Samples per second for each running thread (default: up to 1000)")
      ->check(CLI::Range(1, kMaxRate))
      ->type_name("HZ");
  command
      .add_option("--max-samples", sources.max_samples,
                  "The most samples that a recording keeps from each source")
      ->check(CLI::PositiveNumber.description(""))
      ->capture_default_str()
      ->type_name("N");
  add_native_sampling(command, sources);
}

void add_sources(CLI::App& command, SourceOptions& sources,
                 const std::vector<std::string>& program) {
  std::vector<const CLI::Option*> kinds = {
      add_input(command, sources.input),
      command.add_option("-p,--pid", sources.pids, "Sample this process and its descendants")
          ->check(CLI::Range(1, INT_MAX).description(""))
          ->allow_extra_args(false)
          ->type_name("N"),
  };
  std::ranges::copy(add_groups(command, sources), std::back_inserter(kinds));
  std::ranges::copy(add_runtimes(command, sources), std::back_inserter(kinds));
  add_sampling(command, sources);
  command.get_option("--all")->excludes("--memory");
  command.parse_complete_callback([kinds, &sources, &program] {
    sources.command = program;
    const auto given = [](const CLI::Option* kind) { return kind->count() > 0; };
    if (sources.command.empty() && !sources.accept_runtimes && std::ranges::none_of(kinds, given)) {
      throw CLI::RequiredError("A source, such as FILE, --pid N or -- COMMAND,");
    }
  });
}

}  // namespace stackwire::cli
