#pragma once

#include <string>

#include "profile/base/log.h"
#include "profile/model/profile.h"

namespace stackwire::cli {

/// Writes one line to standard error, with control characters spelled out. It is a `Log`.
void log(LogLevel level, std::string_view message);
void show_debug_messages();

/// Shows the profile's warnings and losses.
void show_warnings(const std::vector<std::string>& sentences);

/// So that a closed pipe, a closed standard stream and a file size limit each get their message.
void make_failed_writes_errors();

/// Shows the address in the user's browser, which outlives this process. A failure is a warning.
void open_in_browser(const std::string& url);

}  // namespace stackwire::cli
