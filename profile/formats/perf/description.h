#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "profile/formats/perf/hiperf.h"
#include "profile/native/records/perf_record.h"
#include "profile/native/resolve/binaries.h"

namespace stackwire::perf {

struct Event {
  std::string name;
  native::RecordLayout layout;

  bool on_monotonic_clock = false;
  bool with_switches = false;
  /// Whether new threads inherit the event, each with its own counter.
  bool inherited = false;
  /// The N of `--call-graph fp,N`, or 0.
  std::uint16_t max_chain_length = 0;
};

/// The metadata of a perf.data. A file has it in its header and feature sections. Piped output has
/// it in special records at the start.
class Description {
 public:
  /// Reads a file's header and features, and returns its records. Throws `Error`.
  std::string_view read_file_header(std::string_view file);
  /// Reads one of the records with which a pipe starts. Others are ignored.
  void read_pipe_record(std::string_view record);
  /// Call this after all metadata has been read. Throws `Error` if there is no event.
  void complete();

  /// Returns the record's event, or the first event if the record has no id.
  [[nodiscard]] const Event& event_of(std::string_view record) const;

  /// Null if no event has this id.
  [[nodiscard]] const Event* event_with_id(std::uint64_t id) const;

  std::vector<Event> events;
  native::BinaryFacts binaries{.kernel = native::KernelIdentity{}};
  HiperfStacks stacks;
  /// hiperf's off-CPU mode, in which a thread is also sampled each time that it leaves the CPU.
  bool samples_switches = false;
  bool is_hiperf = false;
  /// Whether this is the header file of a `perf record --threads` folder, whose other files hold
  /// the samples.
  bool is_in_folder = false;
  /// How many branches the CPU's Last Branch Record holds.
  std::size_t max_branches = 32;
  /// Whether the file is shorter than its header says, or perf never finished the header.
  bool cut_short = false;

 private:
  void add_event(std::string_view attributes, std::string_view ids);
  void read_features(std::string_view file, std::uint64_t table);
  void read_feature(std::uint64_t feature, std::string_view content);
  void read_build_ids(std::string_view records);
  void read_event_names(std::string_view content);
  void read_cpu_capabilities(std::string_view content);

  boost::unordered_flat_map<std::uint64_t, std::size_t> event_by_id_;
};

}  // namespace stackwire::perf
