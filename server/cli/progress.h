#pragma once

#include <chrono>
#include <string>

namespace stackwire::cli {

/// A line on standard error that is rewritten as work goes on, and erased at its end. It shows only
/// on a terminal, and only once the work has taken long enough to notice.
class ProgressLine {
 public:
  explicit ProgressLine(std::string_view work);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(std::string_view amount);

 private:
  std::string work_;
  std::chrono::steady_clock::time_point next_;
  bool shown_ = false;
};

}  // namespace stackwire::cli
