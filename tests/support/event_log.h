#pragma once

#include <map>
#include <string>

#include "profile/capture/ledger.h"

/// The events of a capture as text, with one JSON array on each line. Stacks are stored by name, so
/// a log replays without the program's binaries.
namespace stackwire::testing {

/// A ledger whose batches are put together as a recording does it.
class LedgerRun {
 public:
  explicit LedgerRun(const native::Ledger::Options& options) : ledger_(options, batch_) {}

  /// `stack` has the names of a sample's frames, as "outer;inner".
  void add(const native::Record& record, std::string_view stack = {});
  void close_batch(Timestamp now, bool is_final = false);
  Profile finish(Timestamp now);

 private:
  ProfileBuilder whole_;
  ProfileBuilder batch_;
  native::Ledger ledger_;
};

class EventLogWriter {
 public:
  explicit EventLogWriter(const native::Ledger::Options& options);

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
