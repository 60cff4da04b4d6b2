#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/replace.hpp>

#include "server/cli/terminal/help.h"

namespace stackwire::cli {
namespace {

std::vector<const CLI::App*> listed_commands(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App* command) { return !command->get_group().empty(); });
}

std::vector<const CLI::Option*> named_options(const CLI::App& command) {
  return command.get_options([](const CLI::Option* option) { return option->nonpositional(); });
}

std::vector<std::string> dashed_names(const CLI::Option& option) {
  std::vector<std::string> names;
  for (const std::string& name : option.get_snames()) names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) names.push_back("--" + name);
  return names;
}

/// roff would print a hyphen as a dash that no shell takes.
std::string as_roff(const std::string& text) { return boost::replace_all_copy(text, "-", "\\-"); }

std::string options_in_roff(const CLI::App& command) {
  std::string text;
  for (const CLI::Option* option : command.get_options()) {
    const std::string names = option->nonpositional()
                                  ? fmt::format("{}", fmt::join(dashed_names(*option), ", "))
                                  : option->get_name();
    const bool has_value = option->nonpositional() && option->get_items_expected_max() > 0;
    text +=
        fmt::format(".TP\n\\fB{}\\fR {}\n\\&{}\n", as_roff(names),
                    has_value ? option->get_type_name() : "", as_roff(option->get_description()));
  }
  return text;
}

std::string bash_completion(const CLI::App& app) {
  std::vector<std::string> names;
  std::string cases;
  for (const CLI::App* command : listed_commands(app)) {
    names.push_back(command->get_name());
    std::vector<std::string> options;
    for (const CLI::Option* option : named_options(*command))
      std::ranges::copy(dashed_names(*option), std::back_inserter(options));
    cases += fmt::format("    {}) options='{}' ;;\n", command->get_name(), fmt::join(options, " "));
  }
  return fmt::format(R"script(_stackwire() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} options=
  case ${{COMP_WORDS[1]}} in
{}  esac
  if ((COMP_CWORD == 1)); then
    COMPREPLY=($(compgen -W '{} --help --version' -- "$word"))
  elif [[ $word == -* ]]; then
    COMPREPLY=($(compgen -W "$options" -- "$word"))
  fi
}}
complete -o default -F _stackwire stackwire
)script",
                     cases, fmt::join(names, " "));
}

std::string fish_completion(const CLI::App& app) {
  const auto in_quotes = [](const std::string& text) {
    return "'" + boost::replace_all_copy(text, "'", "\\'") + "'";
  };
  std::string script;
  for (const CLI::App* command : listed_commands(app)) {
    script += fmt::format("complete -c stackwire -f -n __fish_use_subcommand -a {} -d {}\n",
                          command->get_name(), in_quotes(command->get_description()));
    for (const CLI::Option* option : named_options(*command)) {
      for (const std::string& name : option->get_lnames()) {
        script +=
            fmt::format("complete -c stackwire -n '__fish_seen_subcommand_from {}' -l {} -d {}\n",
                        command->get_name(), name, in_quotes(option->get_description()));
      }
    }
  }
  return script;
}

std::string zsh_completion(const CLI::App& app) {
  std::vector<std::string> commands;
  std::string cases;
  for (const CLI::App* command : listed_commands(app)) {
    commands.push_back(command->get_name());
    std::vector<std::string> options;
    for (const CLI::Option* option : named_options(*command))
      std::ranges::copy(dashed_names(*option), std::back_inserter(options));
    cases +=
        fmt::format("    {}) compadd -- {} ;;\n", command->get_name(), fmt::join(options, " "));
  }
  return fmt::format(R"script(#compdef stackwire
if ((CURRENT == 2)); then
  compadd {}
elif [[ $PREFIX == -* ]]; then
  case $words[2] in
{}  esac
else
  _files
fi
)script",
                     fmt::join(commands, " "), cases);
}

}  // namespace

std::string manual_page(const CLI::App& app) {
  std::string text = fmt::format(".TH STACKWIRE 1 \"\" \"stackwire " STACKWIRE_VERSION
                                 "\"\n"
                                 ".SH NAME\nstackwire \\- {}\n"
                                 ".SH SYNOPSIS\n.B stackwire\n.I COMMAND\n[\\fIOPTIONS\\fR] "
                                 "[\\fIFILE\\fR...] [\\-\\- \\fIPROGRAM\\fR...]\n"
                                 ".SH OPTIONS\n{}",
                                 app.get_description(), options_in_roff(app));
  for (const CLI::App* command : listed_commands(app)) {
    text += fmt::format(".SH \"STACKWIRE {}\"\n{}.\n{}.PP\n.nf\n{}\n.fi\n", command->get_name(),
                        as_roff(command->get_description()), options_in_roff(*command),
                        as_roff(examples_of(command->get_name())));
  }
  return text + ".SH \"SEE ALSO\"\nThe manual in /usr/share/doc/stackwire/docs\n";
}

std::string completion_script(const CLI::App& app, std::string_view shell) {
  return shell == "fish"  ? fish_completion(app)
         : shell == "zsh" ? zsh_completion(app)
                          : bash_completion(app);
}

}  // namespace stackwire::cli
