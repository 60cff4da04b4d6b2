#include "server/capture/groups/subject.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "profile/base/scanning.h"
#include "profile/base/text.h"

namespace stackwire::native {
namespace {

using CommandWords = std::span<const std::string_view>;

constexpr std::size_t kLongestSubject = 100;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

std::vector<std::string_view> split_words(std::string_view text, char separator) {
  std::vector<std::string_view> words;
  while (!text.empty()) words.push_back(take_until(text, separator));
  return words;
}

/// Whether an interpreter's option is followed by the program's text, as `-c`, `-ec` and `-ne` do.
bool brings_code(std::string_view program, std::string_view option) {
  if (program == "java") return false;
  if (option.starts_with("--")) return is_among(option, {"--eval", "--print"});
  if (is_among(program, {"python", "pypy", "sh", "bash", "dash"}))
    return option.find('c') != option.npos;
  if (program == "php") return option == "-r";
  return option.ends_with('e') || option.ends_with('E') || option == "-p";
}

/// The script, the module or the main class in an interpreter's arguments.
std::string_view script_in(std::string_view program, CommandWords arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view word = arguments[i];
    if (word == "-" || word == "eval" || (word.starts_with('-') && brings_code(program, word)))
      break;
    if (is_among(word, {"-r", "--require", "--import", "--loader", "-X", "-W", "-d", "-o", "-cp",
                        "-classpath", "--class-path", "-p", "--module-path", "--add-opens",
                        "--add-exports", "--add-modules"}) ||
        (word == "-I" && program != "python")) {
      ++i;
    } else if (!word.starts_with('-') && !word.starts_with('@') && word != "run") {
      const bool is_class =
          program == "java" && !word.ends_with(".jar") && !word.ends_with(".java");
      return is_class ? word.substr(word.rfind('.') + 1) : file_name(word);
    }
  }
  return "";
}

std::string_view source_file_in(CommandWords arguments) {
  constexpr auto kEndings = std::to_array<std::string_view>(
      {".c",   ".cc", ".cpp", ".cxx", ".cu", ".go", ".jar", ".java", ".js", ".cjs",
       ".mjs", ".m",  ".pl",  ".py",  ".rb", ".rs", ".s",   ".sh",   ".ts", ".dart"});
  std::string_view previous;
  for (const std::string_view word : arguments) {
    // Chromium's processes differ only in this option.
    if (std::string_view type = word; take_prefix(type, "--type=")) return type;
    const bool is_source =
        std::ranges::any_of(kEndings, [&](auto ending) { return word.ends_with(ending); });
    if (is_source && previous != "-o" && !word.starts_with('-') && word.find(' ') == word.npos)
      return file_name(word);
    previous = word;
  }
  return "";
}

std::string_view subject_of_words(CommandWords words) {
  std::string_view program = file_name(words.front());
  program = program.substr(0, program.find_last_not_of("0123456789.") + 1);
  const bool is_interpreter =
      is_among(program, {"python", "pypy", "node", "nodejs", "deno", "bun", "java", "ruby", "php",
                         "perl", "sh", "bash", "dash"});
  return is_interpreter ? script_in(program, words.subspan(1)) : source_file_in(words.subspan(1));
}

}  // namespace

std::string subject_in(std::string_view command_line) {
  const std::string_view text = command_line.substr(0, command_line.find_last_not_of('\0') + 1);
  if (text.empty()) return "";
  // A program sets its title by writing one string over its arguments, and zeros over the rest.
  const bool is_rewritten = text.find('\0') == text.npos &&
                            (text.find(' ') != text.npos || command_line.size() > text.size() + 1);
  const bool is_title = is_rewritten && !text.starts_with('/') && !text.starts_with('.');
  const std::string_view subject =
      is_title ? without_blanks(text.substr(0, text.find(" -")))
               : subject_of_words(split_words(text, is_rewritten ? ' ' : '\0'));
  return std::string(utf8_prefix(subject, kLongestSubject));
}

}  // namespace stackwire::native
