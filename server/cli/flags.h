#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <string_view>

#include "profile/base/time.h"
#include "server/cli/options.h"

/// The groups of flags that commands are made of.
namespace stackwire::cli {

CLI::Option* add_duration(CLI::App& command, const std::string& name,
                          std::optional<Duration>& duration, const std::string& description);
void add_refinement(CLI::App& command, InputOptions& input);
void add_native_input(CLI::App& command, InputOptions& input);
/// The two above, and the files, which it returns.
CLI::Option* add_input(CLI::App& command, InputOptions& input);
void add_table_options(CLI::App& command, bool& json, std::size_t& top);
void add_max_entries(CLI::App& command, std::size_t& entries, const std::string& what);
void add_output(CLI::App& command, OutputOptions& output);
void add_server(CLI::App& command, http::ServerOptions& server);

/// The end of a command's --help. With no command, that of the program's.
std::string examples_of(std::string_view command);

/// A number that is not negative, then `us`, `ms`, `s`, `m` or `h`. A bare number is seconds.
std::optional<Duration> parse_duration(std::string_view text);

/// A number that is not negative, with or without `%`, as a share: "10%" is 0.1.
std::optional<double> parse_percentage(std::string_view text);

/// The flags that name sources and say how they are sampled. `program` is what follows "--".
void add_sources(CLI::App& command, SourceOptions& sources,
                 const std::vector<std::string>& program);

}  // namespace stackwire::cli
