#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profile/model/builder.h"
#include "profile/native/records/records.h"

namespace stackwire::native {

/// Reads the kernel's own accounts of the recorded processes. They give the counters, and show how
/// much CPU time the samples have missed.
class ProcessMeter {
 public:
  struct Wanted {
    bool counters = false;
    bool unsampled_time = false;
  };

  /// What `pid` and its descendants have used so far does not count.
  ProcessMeter(int pid, Wanted wanted);

  /// To be called for every record of the feed.
  void note(const Record& record);

  /// Reads the accounts. It comes before the feed's records are taken, so that those cover as much.
  void read();

  /// Adds to a batch that has all its samples. No later batch makes up for one that `is_last`.
  void complete(ProfileBuilder& batch, bool is_last);

 private:
  struct MeteredProcess {
    int pid = 0;
    std::string subject;
    std::optional<Duration> cpu_time;
    Timestamp read_at;
    std::optional<std::int64_t> resident_bytes;
    /// Viewers draw a reading from its time on, so this has the start of the stretch that it is of.
    std::optional<Counter::Reading> cpu_percent;
    bool has_gone = false;
  };

  void add_unsampled_time(ProfileBuilder& batch, bool is_last);

  int root_;
  Wanted wanted_;
  /// Parents come first. A child that is reaped during a reading is then missed once, and never
  /// counted twice.
  std::vector<MeteredProcess> processes_;
  Timestamp read_at_;
  /// Up to when each thread of `(not sampled)` is filled.
  std::vector<Timestamp> lane_ends_;
  Duration accounted_before_{};
  bool is_root_a_child_ = false;
  Timestamp last_record_at_;
  Duration accounted_{};
  Duration sampled_{};
  Duration last_gap_{};
  /// What the row `(not sampled)` has so far.
  Duration unsampled_{};
};

}  // namespace stackwire::native
