#include "server/cli/commands/flags.h"

#include <filesystem>

#include "profile/base/error.h"
#include "profile/formats/formats.h"
#include "profile/query/report.h"

namespace stackwire::cli {

CLI::Option* add_duration(CLI::App& command, const std::string& name,
                          std::optional<Duration>& duration, const std::string& description) {
  const auto parse = [&duration, name](const std::string& text) {
    duration = parse_duration(text);
    if (!duration) throw CLI::ValidationError(name, "expected a time such as 500ms, 5s or 2m");
  };
  return command.add_option_function<std::string>(name, parse, description)->type_name("TIME");
}

namespace {

/// An option that may be repeated, with one value each time.
CLI::Option* add_list(CLI::App& command, const char* name, std::vector<std::string>& values,
                      const char* type, const char* description) {
  return command.add_option(name, values, description)->allow_extra_args(false)->type_name(type);
}

void add_label_filters(CLI::App& command, Filter& filter) {
  const auto add = [&](const char* name, std::string prefix, const char* type,
                       const char* description) {
    const auto parse = [&filter, name,
                        prefix = std::move(prefix)](const std::vector<std::string>& texts) {
      for (const std::string& text : texts) {
        const std::optional<Filter::WantedLabel> label = parse_wanted_label(prefix + text);
        if (!label) throw CLI::ValidationError(name, "expected KEY=VALUE");
        filter.labels.push_back(*label);
      }
    };
    command.add_option_function<std::vector<std::string>>(name, parse, description)
        ->allow_extra_args(false)
        ->type_name(type);
  };
  add("--label", "", "KEY=VALUE", "Keep only the samples with this label");
  add("--user-tag", std::string(kUserTagKey) + '=', "NAME",
      "Keep only the samples with this user tag");
  add("--vm-tag", std::string(kVmTagKey) + '=', "NAME", "Keep only the samples with this VM tag");
}

void add_pattern(CLI::App& command, const char* name, std::string& pattern,
                 const char* description) {
  const auto check = [](const std::string& text) -> std::string {
    try {
      check_pattern(text);
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  };
  command.add_option(name, pattern, description)->check(check)->type_name("REGEX");
}

/// Adds the folder both with and without its symbolic links resolved, because a profile may have
/// either form. A folder that does not exist here, such as a Java package's, is added as typed.
void add_own_path(const std::string& folder, Filter& filter) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(folder, error);
  if (error) return filter.own_paths.push_back(folder);
  filter.own_paths.push_back(real);
  filter.own_paths.push_back(std::filesystem::absolute(folder, error).lexically_normal());
}

}  // namespace

void add_refinement(CLI::App& command, InputOptions& input) {
  Filter& filter = input.filter;
  add_list(command, "--source-map", input.source_maps, "FILE",
           "Restore original names, files and lines with this source map");
  command
      .add_option("--metric,--event", filter.metric,
                  "The metric to show, such as wall, alloc_space or page-faults")
      ->type_name("NAME");
  add_label_filters(command, filter);
  add_list(command, "--thread", filter.threads, "TEXT",
           "Keep only threads with this id, or whose name contains this text");
  add_list(command, "--process", filter.processes, "TEXT",
           "Keep only processes with this id, or whose name contains this text");
  add_list(command, "--in-cgroup", filter.cgroups, "PATH",
           "Keep only processes in or below this cgroup, or in the container with this id");
  add_pattern(command, "--focus", filter.focus,
              "Keep only stacks that contain a matching function");
  add_pattern(command, "--ignore", filter.ignore, "Drop stacks that contain a matching function");
  add_pattern(command, "--focus-library", filter.focus_library,
              "Keep only stacks that pass through a matching library");
  add_pattern(command, "--hide", filter.hide,
              "Hide matching functions and charge their cost to their callers");
  add_pattern(command, "--hide-library", filter.hide_library,
              "Hide matching libraries and charge their cost to their callers");
  command.add_flag("--own", filter.own,
                   "Charge the cost of libraries and runtimes to the program's own code");
  command
      .add_option_function<std::vector<std::string>>(
          "--own-path",
          [&filter](const std::vector<std::string>& folders) {
            for (const std::string& folder : folders) add_own_path(folder, filter);
          },
          "Like --own, but only code under this folder counts as the program's own")
      ->allow_extra_args(false)
      ->type_name("DIR");
  command.add_flag("--by-fiber", input.by_fiber, "Show one track per fiber instead of per thread");
  add_duration(command, "--from", filter.from,
               "Drop samples before this time, measured from the start");
  add_duration(command, "--to", filter.to, "Drop samples after this time, measured from the start")
      ->each([&filter](const std::string& text) {
        if (const auto to = parse_duration(text); to && *to <= filter.from.value_or(Duration{})) {
          throw CLI::ValidationError("expected a time after --from");
        }
      });
}

void add_table_options(CLI::App& command, TableOptions& table) {
  command.add_flag("--json", table.json, "Print JSON instead of a table");
  command.add_option("--top", table.top, "List only this many functions")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("N");
  command.add_flag("--full", table.full, "Do not shorten names or lists to fit the screen");
}

void add_questions(CLI::App& command, ReportOptions& report) {
  command
      .add_option("--group-by", report.group_by, "Group the rows by one of: " + grouping_names())
      ->check([](const std::string& name) {
        return is_grouping(name) ? "" : "expected " + grouping_names();
      })
      ->capture_default_str();
  command.add_option("--sort", report.sort, "Sort the rows by self cost or total cost")
      ->check(CLI::IsMember({"self", "total"}))
      ->capture_default_str();
  command.add_flag("--tree", report.questions.tree, "Show the call tree, top down");
  command.add_flag("--stalls", report.questions.stalls,
                   "Show the longest periods in which an event loop was blocked");
  command
      .add_option("--callers", report.questions.callers_of,
                  "Show the callers and callees of this function")
      ->type_name("NAME");
  command
      .add_option("--lines", report.questions.lines_of,
                  "Show the hottest source lines of this function or file")
      ->type_name("NAME");
  add_list(command, "--source-root", report.source_roots, "DIR",
           "Also search this folder for the source files that --lines shows");
}

void add_native_input(CLI::App& command, InputOptions& input) {
  command.add_option("--symfs", input.symfs, "Look for binaries and debug files here first")
      ->allow_extra_args(false)
      ->type_name("DIR");
  command.add_flag("--no-inlines", input.no_inlines, "Do not show inlined functions as frames");
}

CLI::Option* add_input(CLI::App& command, InputOptions& input) {
  add_native_input(command, input);
  add_refinement(command, input);
  return command.add_option("FILE", input.files,
                            "Profiles in any supported format, or - for stdin");
}

void add_max_entries(CLI::App& command, std::size_t& entries, const std::string& what) {
  command
      .add_option("--max-entries", entries,
                  "Downsample " + what + " to this many flame chart entries; 0 means no limit")
      ->check(CLI::NonNegativeNumber.description(""))
      ->capture_default_str()
      ->type_name("N");
}

CLI::Option* add_output(CLI::App& command, OutputOptions& output) {
  std::vector<std::string> formats;
  for (const OutputFormat& format : output_formats()) formats.emplace_back(format.name);
  CLI::Option* path =
      command
          .add_option("-o,--output", output.path,
                      "The output file, or - for stdout. A .gz extension compresses it")
          ->type_name("FILE");
  command
      .add_option("-f,--format", output.format,
                  "The output format (default: chosen by the file extension)")
      ->check(CLI::IsMember(formats));
  add_max_entries(command, output.max_entries, "the output");
  command.add_flag("--embed-sources", output.embed_sources,
                   "Embed source files in the trace, so DevTools can show them on any machine");
  add_list(command, "--source-root", output.source_roots, "DIR",
           "Allow --embed-sources to embed files from this folder");
  return path;
}

void add_port(CLI::App& command, http::ServerOptions& server) {
  command
      .add_option("--port", server.port,
                  "The port to listen on; 0 picks a free one (default: 9222 if it is free)")
      ->type_name("N");
}

void add_server(CLI::App& command, http::ServerOptions& server) {
  add_port(command, server);
  command
      .add_option("--host", server.host,
                  "The address to listen on. Addresses other than loopback require a token")
      ->capture_default_str()
      ->type_name("ADDR");
  // If the option were bound directly to the optional, CLI11 would treat an empty token as absent.
  command.add_option_function<std::string>(
      "--token", [&server](const std::string& token) { server.access.token = token; },
      std::string("Require this token on every request. It can also be set in ") + kTokenVariable);
  CLI::Option* certificate = command
                                 .add_option("--tls-cert", server.tls_certificate,
                                             "Serve over TLS only, with this PEM certificate chain")
                                 ->check(CLI::ExistingFile.description(""))
                                 ->type_name("FILE");
  certificate->needs(
      command.add_option("--tls-key", server.tls_key, "The PEM private key for --tls-cert")
          ->type_name("FILE")
          ->needs(certificate));
  command
      .add_option("--allow-host", server.access.hosts, "Also accept requests for this host name")
      ->allow_extra_args(false)
      ->type_name("NAME");
  command
      .add_option("--allow-origin", server.access.origins,
                  "Allow cross-origin requests from this site")
      ->allow_extra_args(false)
      ->type_name("URL");
  command.add_option("--save-dir", server.archive.save_dir, "Write each recording to this folder")
      ->type_name("DIR");
  command
      .add_option("--max-memory", server.archive.memory_bytes,
                  "The memory limit for finished recordings (default: 512MB)")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->type_name("SIZE");
  command.add_option("--perfetto-url", server.perfetto_url, "The Perfetto UI that the page opens")
      ->capture_default_str()
      ->type_name("URL");
}

}  // namespace stackwire::cli
