#pragma once

#include <optional>
#include <string>

#include "profile/base/log.h"
#include "profile/model/profile.h"
#include "profile/render/text_table.h"
#include "server/cli/terminal/advice.h"

namespace stackwire::cli {

/// How a result is printed.
struct TableOptions {
  bool json = false;
  /// The number of rows. By default a terminal gets 30, and other outputs get all.
  std::optional<std::size_t> top;
  /// Whether names and thread lists are printed without shortening.
  bool full = false;
};

/// Writes one line to standard error, with control characters spelled out. It is a `Log`.
void log(LogLevel level, std::string_view message);
void show_debug_messages();

/// Logs diagnostics with their advice. `prefix` starts each line.
void show_warnings(const Diagnostics& diagnostics, const std::string& prefix = "");

/// What the file with this descriptor can show: a terminal's width, and colour unless NO_COLOR is
/// set (https://no-color.org).
TextStyle style_of(int stream);
/// The height of the terminal at this descriptor, if it is one.
std::optional<std::size_t> lines_of_terminal(int stream);

/// The style and the number of rows in which a result goes to standard output.
TextStyle result_style(const TableOptions& table);
std::size_t result_rows(const TableOptions& table);

/// Writes a table or JSON to standard output, with its Unicode controls escaped. Throws `Error` if
/// the stream is closed or full.
void print_result(std::string_view text);

/// Turns a closed pipe, a closed standard stream and a file size limit into write errors, which
/// get a message, in place of fatal signals.
void make_failed_writes_errors();

/// Shows the address in the user's browser, which outlives this process. A failure is a warning.
void open_in_browser(const std::string& url);

}  // namespace stackwire::cli
