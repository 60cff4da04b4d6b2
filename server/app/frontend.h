#pragma once

#include <functional>
#include <string_view>

#include "profile/base/log.h"
#include "profile/model/diagnostic.h"

namespace stackwire::app {

/// Shows how far some work has come, such as "40%". Destroying it ends the display.
using Progress = std::function<void(std::string_view amount)>;

/// How the application logic talks to the user. By default it shows nothing. The functions are
/// called from any thread.
struct Frontend {
  Log log = [](LogLevel, std::string_view) {};
  Wording wording = plain_wording;
  /// `work` is a phrase such as "reading trace.json".
  std::function<Progress(std::string_view work)> start_progress = [](std::string_view) {
    return [](std::string_view) {};
  };
  /// Called with the name and the format of each file that has been read.
  std::function<void(std::string_view name, std::string_view format)> on_file_read =
      [](std::string_view, std::string_view) {};

  /// Logs diagnostics with this front end's advice. `prefix` starts each line.
  void show(const Diagnostics& diagnostics, const std::string& prefix = "") const {
    for (const Diagnostic& shown : worded(diagnostics, wording))
      log(shown.severity == Severity::note ? LogLevel::info : LogLevel::warning,
          prefix + shown.text);
  }
};

}  // namespace stackwire::app
