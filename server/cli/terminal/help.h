#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <string_view>
#include <vector>

/// What helps a user to find the right command line. All of it follows from the declared options.
namespace stackwire::cli {

/// The end of a command's --help. With no command, that of the program's.
std::string examples_of(std::string_view command);

/// The manual page stackwire(1), in roff.
std::string manual_page(const CLI::App& app);

/// A script that completes commands and options in `shell`: bash, fish or zsh.
std::string completion_script(const CLI::App& app, std::string_view shell);

/// Takes the program to run off the command line of a command that samples, and returns it. It
/// begins after "--", or at the first argument that is a program and no profile.
std::vector<std::string> split_off_program(const CLI::App& app, std::vector<std::string>& words);

/// What to type instead, if one of the words is a command or an option that does not exist.
std::string advice_on_unknown_word(const CLI::App& app, const std::vector<std::string>& words);

}  // namespace stackwire::cli
