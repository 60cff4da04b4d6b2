#include "server/cli/terminal.h"

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <csignal>

#include "profile/base/text.h"

namespace stackwire::cli {
namespace {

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

void show_warnings(const std::vector<std::string>& sentences) {
  for (const std::string& notice : sentences) log(LogLevel::warning, notice);
}

void make_failed_writes_errors() {
  // Unlike ignoring a signal, handling it is not passed on to the command.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, [](int) {});
  // Or the next file to be opened would take the stream's number, and get its output.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
}

}  // namespace stackwire::cli
