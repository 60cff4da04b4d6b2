#pragma once

#include <map>
#include <string>

#include "profile/capture/thread_tracker.h"

/// The events of a capture as text, with one JSON array on each line. Stacks are stored by name, so
/// a log replays without the program's binaries.
namespace stackwire::testing {

class EventLogWriter {
 public:
  explicit EventLogWriter(const native::ThreadTracker::Timing& timing);

  /// `stack` has the names of a sample's frames, as "outer;inner".
  void add(const native::Record& record, const std::string& stack);
  void close_batch(Timestamp now);
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::map<std::string, std::size_t> stacks_;
  Timestamp previous_;
};

Profile replay_event_log(const std::string& text);

/// A line for each thread's life, for the CPU time of each of its stacks and for each of its kinds
/// of wait. The times are in microseconds.
std::string totals_of(const Profile& profile);

}  // namespace stackwire::testing
