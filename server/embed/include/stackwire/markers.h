#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace stackwire {

/// Marks this instant on the calling thread's "Markers" track, if anything is recording.
void mark(std::string_view name);

/// Marks the time for which it lives, on the track of the thread on which it ends. Only a recording
/// that is running at that end shows it.
class MarkerScope {
 public:
  [[nodiscard]] explicit MarkerScope(std::string name);
  MarkerScope(const MarkerScope&) = delete;
  MarkerScope& operator=(const MarkerScope&) = delete;
  ~MarkerScope();

 private:
  std::string name_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace stackwire
