#include "server/cli/terminal.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "profile/model/text.h"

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

void show_notices(const Profile& profile) {
  for (const std::string& notice : profile.notices()) log(LogLevel::warning, notice);
}

}  // namespace stackwire::cli
