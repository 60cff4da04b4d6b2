#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <string_view>
#include <vector>

/// Examples, the manual page, shell completion and advice on typos, derived from the declared
/// options.
namespace stackwire::cli {

/// The examples that end a command's --help. An empty `command` gives those of the top-level help.
std::string examples_of(std::string_view command);

/// The manual page stackwire(1), in roff.
std::string manual_page(const CLI::App& app);

/// A script that completes commands and options in `shell`: bash, fish or zsh.
std::string completion_script(const CLI::App& app, std::string_view shell);

/// Removes the program to run from the command line of a sampling command, and returns it. It
/// starts after "--", or at the first argument that is an executable rather than a profile.
std::vector<std::string> split_off_program(const CLI::App& app, std::vector<std::string>& words);

/// What to type instead, if one of the words is a command or an option that does not exist.
std::string advice_on_unknown_word(const CLI::App& app, const std::vector<std::string>& words);

}  // namespace stackwire::cli
