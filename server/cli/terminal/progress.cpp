#include "server/cli/terminal/progress.h"

#include <unistd.h>

#include <fmt/format.h>
#include <termios.h>
#include <iostream>

#include "profile/base/text.h"

namespace stackwire::cli {
namespace {

constexpr std::chrono::milliseconds kProgressEvery{100};
constexpr std::string_view kEraseLine = "\r\x1b[K";
/// A line that wraps cannot be erased.
constexpr std::size_t kMaxWorkColumns = 60;

/// Whether the terminal is in line mode. A prompt or full-screen program leaves that mode, and must
/// not be drawn over.
bool is_plain_terminal() {
  termios modes{};
  return tcgetattr(STDERR_FILENO, &modes) == 0 && (modes.c_lflag & ICANON) != 0;
}

/// Saves the cursor, moves it to the right edge and back by the text's width, and restores it.
std::string at_right_edge(std::string_view text) {
  return fmt::format(
      "\x1b"
      "7\x1b[999C\x1b[{}D{}\x1b"
      "8",
      columns_of(text), text);
}

}  // namespace

ProgressLine::ProgressLine(std::string_view work, Placement placement)
    : work_(first_columns(printable(work), kMaxWorkColumns)),
      placement_(placement),
      next_(isatty(STDERR_FILENO) != 0 ? std::chrono::steady_clock::now() + kProgressEvery
                                       : std::chrono::steady_clock::time_point::max()) {}

ProgressLine::~ProgressLine() {
  // What follows the cursor is erased, and what a command has written before it stays.
  if (shown_) std::cerr << (placement_ == Placement::own_line ? kEraseLine : "\x1b[K");
}

void ProgressLine::show(std::string_view amount) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return;
  next_ = now + kProgressEvery;
  // A background job must not draw on the terminal.
  if (const pid_t front = tcgetpgrp(STDERR_FILENO); front > 0 && front != getpgrp()) return;
  const std::string text = fmt::format("{}: {}", work_, amount);
  if (placement_ == Placement::right_edge && !is_plain_terminal()) return;
  shown_ = true;
  std::cerr << (placement_ == Placement::own_line ? std::string(kEraseLine) + text
                                                  : at_right_edge(text));
}

}  // namespace stackwire::cli
