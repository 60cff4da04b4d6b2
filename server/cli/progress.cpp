#include "server/cli/progress.h"

#include <unistd.h>

#include <iostream>

#include "profile/base/text.h"

namespace stackwire::cli {
namespace {

constexpr std::chrono::milliseconds kProgressEvery{100};
constexpr std::string_view kEraseLine = "\r\x1b[K";
/// A line that wraps cannot be erased.
constexpr std::size_t kMaxWorkBytes = 60;

}  // namespace

ProgressLine::ProgressLine(std::string_view work)
    : work_(utf8_prefix(printable(work), kMaxWorkBytes)),
      next_(isatty(STDERR_FILENO) != 0 ? std::chrono::steady_clock::now() + kProgressEvery
                                       : std::chrono::steady_clock::time_point::max()) {}

ProgressLine::~ProgressLine() {
  if (shown_) std::cerr << kEraseLine;
}

void ProgressLine::show(std::string_view amount) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return;
  next_ = now + kProgressEvery;
  shown_ = true;
  std::cerr << std::string(kEraseLine).append(work_).append(": ").append(amount);
}

}  // namespace stackwire::cli
