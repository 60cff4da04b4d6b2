#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace stackwire {

/// Marks this instant on the calling thread's "Markers" track, if anything is recording.
void mark(std::string_view name);

/// Marks its own lifetime on the track of the thread that destroys it. The marker appears only in
/// recordings that are running at that moment.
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
