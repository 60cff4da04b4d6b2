#pragma once

#include <vector>
#include "profile/native/records/records.h"

namespace stackwire::native {

/// The start of every record in a perf ring or a perf.data file. The records are described under
/// "MMAP layout" in https://man7.org/linux/man-pages/man2/perf_event_open.2.html.
struct PerfHeader {
  std::uint32_t type;
  std::uint16_t misc;
  /// The size includes this header.
  std::uint16_t size;
};

/// The fields of a `perf_event_attr` that say what its records hold.
struct RecordLayout {
  std::uint64_t sample_type = 0;
  std::uint64_t read_format = 0;
  std::uint64_t branch_sample_type = 0;
  std::uint64_t register_mask = 0;
  bool sample_id_all = false;
  /// The period of every sample, if they do not carry their own.
  std::uint64_t period = 0;
  /// The architecture of the kernel that recorded.
  Arch arch = Arch::unknown;
};

/// Decodes one complete perf record. Returns nothing if a profile has no use for it, and a
/// `LossRecord` if it is malformed.
std::optional<Record> decode_record(std::string_view bytes, const RecordLayout& layout);

/// The id of the event that a record belongs to. perf puts the id at the same offset for all the
/// events of a recording, so `layout` may be that of any of them.
std::optional<std::uint64_t> event_id_of(std::string_view bytes, const RecordLayout& layout);

struct CounterValue {
  std::uint64_t event_id = 0;
  /// How many events it has counted so far.
  std::uint64_t total = 0;
};

/// The counters that were read with a sample, as `perf record -e '{cycles,branches}:S'` asks for.
std::vector<CounterValue> counter_values(const SampleRecord& sample, std::uint64_t read_format);

}  // namespace stackwire::native
