#pragma once

#include "profile/native/records/records.h"

namespace stackwire::native {

/// The start of every record in a perf ring or a perf.data file.
struct PerfHeader {
  std::uint32_t type;
  std::uint16_t misc;
  /// Counts this header.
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
  /// The kernel's.
  Arch arch = Arch::unknown;
};

/// Decodes one whole record of the kernel's. Nothing if it is of no use to a profile, and a
/// `LossRecord` if it is malformed.
std::optional<Record> decode_record(std::string_view bytes, const RecordLayout& layout);

/// The id of the event that a record belongs to. Where it stands is the same for all the events of
/// one recording, so any of their layouts finds it.
std::optional<std::uint64_t> event_id_of(std::string_view bytes, const RecordLayout& layout);

std::string to_hex(std::string_view bytes);

}  // namespace stackwire::native
