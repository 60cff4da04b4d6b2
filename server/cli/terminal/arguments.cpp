#include <fmt/format.h>
#include <unistd.h>

#include <boost/algorithm/string/split.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "server/cli/terminal/help.h"
#include "server/cli/terminal/suggestion.h"

namespace stackwire::cli {
namespace {

/// Options and commands of perf and py-spy, each with advice on what to type instead.
const std::map<std::string_view, std::string_view> kAdviceOnOtherTools = {
    {"-g", "stacks are always recorded, so leave it out"},
    {"--call-graph", "stacks are always recorded, so leave it out"},
    {"--native", "native frames are always recorded, so leave it out"},
    {"--subprocesses", "child processes are always recorded, so leave it out"},
    {"--threads", "each thread is always recorded separately, so leave it out"},
    {"--idle", "use --wall to sample blocked threads too"},
    {"-a", "name each process with -p PID, or open the perf.data of perf record -a"},
    {"-e", "record other events with perf record -g -e EVENT, and open its perf.data"},
    {"-i", "give the file without an option"},
    {"--stdio", "the report is always text, so leave it out"},
    {"annotate", "use stackwire report FILE --lines FUNCTION"},
    {"flamegraph", "use stackwire record -o flame.svg ./app"},
    {"script", "use stackwire convert FILE -o stacks.folded"},
};

const CLI::App* find_command(const CLI::App& app, const std::string& name) {
  const auto found =
      app.get_subcommands([&](const CLI::App* command) { return command->get_name() == name; });
  return found.empty() ? nullptr : found.front();
}

bool is_option(const std::string& word) { return word.size() > 1 && word[0] == '-'; }

/// Returns "--rate" for "--rate=99", and "-F" for "-F99".
std::string option_name(const std::string& word) {
  return word.substr(0, word.starts_with("--") ? word.find('=') : 2);
}

bool takes_next_word(const CLI::App& command, const std::string& word) {
  const CLI::Option* option = command.get_option_no_throw(word);
  return option != nullptr && option->get_items_expected_min() > 0;
}

/// A profile on a mounted Windows disk is executable too, so the content decides.
bool is_program_file(const std::filesystem::path& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return false;
  std::string start(4, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == "\177ELF" || start.starts_with("#!");
}

bool is_program(const std::string& word) {
  std::error_code error;
  if (word.find('/') != word.npos || std::filesystem::is_regular_file(word, error))
    return is_program_file(word);
  const char* path = std::getenv("PATH");
  std::vector<std::string> folders;
  boost::split(folders, std::string(path ? path : ""), [](char letter) { return letter == ':'; });
  return std::ranges::any_of(
      folders, [&](const std::filesystem::path& folder) { return is_program_file(folder / word); });
}

/// The error for an unknown command or option. `known` has the valid names, without dashes.
std::string advice_on(const std::string& word, const char* kind,
                      const std::vector<std::string>& known) {
  const std::string fault = fmt::format("there is no {} '{}'", kind, word);
  if (const auto advice = kAdviceOnOtherTools.find(word); advice != kAdviceOnOtherTools.end())
    return fmt::format("{}: {}", fault, advice->second);
  const std::string_view dashes = word.starts_with("--") ? "--" : "";
  const std::optional<std::string> meant = suggestion_for(word.substr(dashes.size()), known);
  return meant ? fmt::format("{}. Did you mean '{}{}'?", fault, dashes, *meant) : fault;
}

}  // namespace

std::vector<std::string> split_off_program(const CLI::App& app, std::vector<std::string>& words) {
  const auto name = std::ranges::find_if_not(words, is_option);
  const CLI::App* command = name == words.end() ? nullptr : find_command(app, *name);
  if (command == nullptr || command->get_option_no_throw("--pid") == nullptr) return {};
  for (auto word = name + 1; word < words.end(); ++word) {
    if (*word == "--" || (!is_option(*word) && is_program(*word))) {
      std::vector<std::string> program(*word == "--" ? word + 1 : word, words.end());
      // A shell would not look for a bare name in this folder, but the user has named a file here.
      if (*word != "--" && word->find('/') == word->npos && is_program_file(*word))
        program.front().insert(0, "./");
      words.erase(word, words.end());
      return program;
    }
    if (is_option(*word) && takes_next_word(*command, *word) && word + 1 < words.end()) ++word;
  }
  return {};
}

std::string advice_on_unknown_word(const CLI::App& app, const std::vector<std::string>& words) {
  const auto name = std::ranges::find_if_not(words, is_option);
  if (name == words.end()) return "";
  std::vector<std::string> known;
  const CLI::App* command = find_command(app, *name);
  if (command == nullptr) {
    if (is_program(*name)) return fmt::format("to record {0}, type: stackwire record {0}", *name);
    for (const CLI::App* other : app.get_subcommands({})) known.push_back(other->get_name());
    return advice_on(*name, "command", known);
  }
  for (const CLI::App* level : {command, &app}) {
    for (const CLI::Option* option : level->get_options())
      known.insert(known.end(), option->get_lnames().begin(), option->get_lnames().end());
  }
  for (auto word = name + 1; word < words.end() && *word != "--"; ++word) {
    if (!is_option(*word)) continue;
    const std::string option = option_name(*word);
    if (!command->get_option_no_throw(option) && !app.get_option_no_throw(option))
      return advice_on(option, "option", known);
    if (takes_next_word(*command, *word) && word + 1 < words.end()) ++word;
  }
  return "";
}

}  // namespace stackwire::cli
