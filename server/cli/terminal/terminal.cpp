#include "server/cli/terminal/terminal.h"

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <sys/ioctl.h>
#include <csignal>
#include <cstdlib>

#include "profile/base/terminal_text.h"
#include "profile/base/text.h"
#include "server/app/frontend.h"
#include "server/system/output_file.h"

namespace stackwire::cli {
namespace {

std::optional<winsize> terminal_size(int stream) {
  winsize size{};
  if (ioctl(stream, TIOCGWINSZ, &size) != 0) return std::nullopt;
  // A serial line or a fresh pseudo-terminal does not know its size.
  return size.ws_col > 0 && size.ws_row > 0 ? size : winsize{.ws_row = 24, .ws_col = 80};
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("stackwire", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%n: %v");
    return made;
  }();
  return instance;
}

}  // namespace

void log(LogLevel level, std::string_view message) {
  const std::string line = printable(message);
  switch (level) {
    case LogLevel::debug: logger().debug(line); break;
    case LogLevel::info: logger().info(line); break;
    case LogLevel::warning: logger().warn("warning: " + line); break;
    case LogLevel::error: logger().error(line); break;
  }
}

void show_debug_messages() {
  logger().set_level(spdlog::level::debug);
  logger().set_pattern("%T.%e %n: %v");
}

void show_warnings(const Diagnostics& diagnostics, const std::string& prefix) {
  app::Frontend{.log = log, .wording = with_advice}.show(diagnostics, prefix);
}

TextStyle style_of(int stream) {
  const std::optional<winsize> size = terminal_size(stream);
  if (!size) return {.wording = with_advice};
  return {.columns = size->ws_col,
          .has_color = variable("NO_COLOR").empty() && variable("TERM") != "dumb",
          .wording = with_advice};
}

std::optional<std::size_t> lines_of_terminal(int stream) {
  const std::optional<winsize> size = terminal_size(stream);
  return size ? std::optional<std::size_t>(size->ws_row) : std::nullopt;
}

TextStyle result_style(const TableOptions& table) {
  TextStyle style = style_of(STDOUT_FILENO);
  style.whole = table.full;
  return style;
}

std::size_t result_rows(const TableOptions& table) {
  constexpr std::size_t kRowsOnTerminal = 30;
  const bool is_for_a_screen = !table.json && !table.full && lines_of_terminal(STDOUT_FILENO);
  return table.top.value_or(is_for_a_screen ? kRowsOnTerminal : SIZE_MAX);
}

void print_result(std::string_view text) {
  write_all(STDOUT_FILENO, with_unicode_controls_escaped(text), "standard output");
}

void make_failed_writes_errors() {
  // Unlike ignoring a signal, handling it is not passed on to the command.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, [](int) {});
  // Fill closed standard streams, or the next file opened would take the number and get the output.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
}

}  // namespace stackwire::cli
