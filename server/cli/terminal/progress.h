#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace stackwire::cli {

/// A line on standard error that is rewritten as work goes on, and erased at its end. It shows only
/// on a terminal, and only once the work has taken long enough to notice.
class ProgressLine {
 public:
  /// Beside a command that writes to the same terminal, the text goes to the right edge of the
  /// cursor's line, and the cursor stays where it is.
  enum class Placement : std::uint8_t { own_line, right_edge };

  explicit ProgressLine(std::string_view work, Placement placement = Placement::own_line);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(std::string_view amount);

 private:
  std::string work_;
  Placement placement_;
  std::chrono::steady_clock::time_point next_;
  bool shown_ = false;
};

}  // namespace stackwire::cli
