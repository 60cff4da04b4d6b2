#pragma once

#include <deque>
#include <queue>
#include <utility>
#include <vector>

#include "profile/formats/input/input.h"
#include "profile/formats/perf/record_stream.h"
#include "profile/model/diagnostic.h"

namespace stackwire::perf {

/// One pass over the records of a perf.data. With `perf record --threads` that is a folder, with a
/// file for each of perf's threads. They are read side by side, so that times stay roughly in
/// order.
class RecordFiles {
 public:
  /// `records` is the part of `input` that holds records.
  RecordFiles(Input& input, std::string_view records);

  std::optional<RecordStream::Entry> next();
  /// Reports the time of the record that `next` returned last.
  void note_time(Timestamp time) { current_->first = std::max(current_->first, time); }

  /// Returns a diagnostic for each file that does not end with a complete record. Call it after the
  /// last record.
  [[nodiscard]] Diagnostics damage(bool head_is_cut_short) const;

 private:
  struct File {
    Input& input;
    RecordStream stream;
  };
  /// How far in time a file has been read, and its index.
  using Progress = std::pair<Timestamp, std::size_t>;

  std::deque<Input> parts_;
  std::vector<File> files_;
  std::optional<Progress> current_;
  std::priority_queue<Progress, std::vector<Progress>, std::greater<>> waiting_;
};

}  // namespace stackwire::perf
