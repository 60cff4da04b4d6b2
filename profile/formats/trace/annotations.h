#pragma once

#include <map>

#include "profile/formats/input/trace_event.h"
#include "profile/formats/trace/header.h"
#include "profile/formats/trace/table_reader.h"

namespace stackwire {

/// Collects everything in a trace except its `ProfileChunk` samples: processes, threads, the
/// recording's bounds, and the markers, waits and losses that stackwire stores under its own keys.
class TraceAnnotations {
 public:
  explicit TraceAnnotations(ProfileBuilder& builder) : builder_(builder) {}

  /// Each of these functions takes one field of the `args` of the event that it is named after.
  void read_process_name(const TraceEvent& event, std::string_view key, json::Value value);
  void read_thread_name(const TraceEvent& event, std::string_view key, json::Value value);
  void read_tracing_started(const TraceEvent& event, std::string_view key, json::Value value);
  void read_thread_waits(const TraceEvent& event, std::string_view key, json::Value value);
  void read_thread_samples(const TraceEvent& event, std::string_view key, json::Value value);
  void read_thread_blocks(const TraceEvent& event, std::string_view key, json::Value value);
  void read_time_stamp(std::string_view key, json::Value value);
  void read_counter(const TraceEvent& event, std::string_view key, json::Value value);

  /// Replaces each text id of the event with a number. The text becomes the name of the process or
  /// thread.
  void number_text_ids(TraceEvent& event);

  /// Adds what was read to the builder. Call it before the functions below.
  void apply(const TraceTableReader& tables);
  /// Returns the metric with this number in the trace, or the usual metric if the trace lists none.
  MetricId metric(std::int64_t number);
  /// The thread that has these ids in the trace.
  ThreadIndex thread(std::int64_t pid, std::uint64_t tid, Pacing pacing);
  [[nodiscard]] Timestamp time(Duration in_trace) const {
    return Timestamp(in_trace + header_.origin);
  }

 private:
  using ThreadKey = std::pair<std::int64_t, std::uint64_t>;

  struct Identity {
    std::string name;
    /// Only traces that stackwire wrote have the remaining fields.
    std::optional<std::uint64_t> real_id;
    std::string subject;
    std::string cgroup;
    std::optional<Duration> watched_start;
    std::optional<Duration> watched_end;
    Duration stopped{};
  };

  struct Bar {
    std::string name;
    Duration start{};
    Duration end{};
    std::optional<std::string> marker_track;
    std::optional<ThreadKey> thread;
  };

  struct StoredWait {
    /// The times are relative to the trace's `timeOrigin`.
    TimeRange time;
    WaitKind kind = WaitKind::blocked;
    std::int64_t stack = 0;
    std::int64_t labels = 0;
    /// A tid as the trace has it, which is unique across processes.
    std::int64_t ended_by = 0;
    std::int64_t count = 1;
    bool is_estimated = false;
    std::int64_t unconfirmed_us = 0;
  };

  struct StoredSamples {
    ThreadKey thread;
    std::int64_t metric = 0;
    std::vector<std::int64_t> rows;
  };

  static void read_identity(Identity& identity, std::string_view key, json::Value value);

  ProcessIndex process(std::int64_t pid);
  void add_bar(Bar& bar);
  void add_waits(const TraceTableReader& tables);
  void add_samples(const StoredSamples& stored, const TraceTableReader& tables);

  ProfileBuilder& builder_;
  TraceHeader header_;
  std::optional<Duration> start_;

  std::map<std::int64_t, Identity> process_identities_;
  std::map<ThreadKey, Identity> thread_identities_;
  std::map<std::string, std::int64_t, std::less<>> text_ids_;
  std::vector<std::int64_t> process_order_;
  std::vector<ThreadKey> thread_order_;
  std::map<std::int64_t, ProcessIndex> processes_;
  std::vector<Bar> bars_;
  std::map<ThreadKey, std::vector<StoredWait>> waits_;
  std::vector<StoredSamples> samples_;
  std::vector<std::pair<ThreadKey, std::vector<std::int64_t>>> blocks_;
  std::map<std::tuple<std::int64_t, std::string, Unit>, std::vector<Counter::Reading>> counters_;
};

}  // namespace stackwire
