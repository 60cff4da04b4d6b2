#include "server/cli/flags.h"

#include "profile/formats/formats.h"

namespace stackwire::cli {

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
  command.add_flag("--by-fiber", input.by_fiber, "Give each fiber a track, across threads");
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

void add_server(CLI::App& command, http::ServerOptions& server) {
  command.add_option("--port", server.port, "The port (9222, or a free one); 0 picks a free one")
      ->type_name("N");
  command
      .add_option("--host", server.host, "The address to listen on; beyond loopback, with a token")
      ->capture_default_str()
      ->type_name("ADDR");
  // Bound to the optional itself, CLI11 would read an empty token as none.
  command.add_option_function<std::string>(
      "--token", [&server](const std::string& token) { server.access.token = token; },
      std::string("Demand this token of every request; or set ") + kTokenVariable);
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

}  // namespace stackwire::cli
