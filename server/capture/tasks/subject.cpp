#include "server/capture/tasks/subject.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

namespace stackwire::native {

std::string subject_in(std::string_view command_line) {
  constexpr std::array<std::string_view, 20> kEndings = {
      ".c",   ".cc", ".cpp", ".cxx", ".cu", ".go", ".jar", ".java", ".js", ".cjs",
      ".mjs", ".m",  ".pl",  ".py",  ".rb", ".rs", ".s",   ".sh",   ".ts", ".dart"};
  std::string_view previous;
  for (bool is_program = true; !command_line.empty(); is_program = false) {
    const std::string_view word = command_line.substr(0, command_line.find('\0'));
    command_line.remove_prefix(std::min(word.size() + 1, command_line.size()));
    const bool is_source = std::ranges::any_of(
        kEndings, [&](std::string_view ending) { return word.ends_with(ending); });
    const bool is_output = std::exchange(previous, word) == "-o";
    if (!is_program && is_source && !is_output && !word.starts_with('-') &&
        word.find(' ') == std::string_view::npos)
      return std::filesystem::path(word).filename();
  }
  return "";
}

}  // namespace stackwire::native
