#include "profile/native/records/perf_record.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include "profile/base/text.h"
#include "profile/model/losses.h"
#include "profile/native/machine/byte_reader.h"

namespace stackwire::native {
namespace {

constexpr DiagnosticKind kRingOverflowed{"samples_lost",
                                         "The kernel's buffer overflowed. A lower rate or stack "
                                         "size, or a higher ulimit -l, avoids that."};
constexpr DiagnosticKind kThrottled{"sampling_throttled",
                                    "The kernel paused sampling, so times are too short. Use a "
                                    "rate below kernel.perf_event_max_sample_rate."};

/// A bit of `sample_type` that only OpenHarmony's hiperf has. Its field lies between the registers
/// and the stack.
constexpr std::uint64_t kSampleServerPids = std::uint64_t{1} << 31;
// Constants of linux/perf_event.h that older kernels' headers lack.
constexpr std::uint64_t kFormatLost = 1U << 4;
constexpr std::uint64_t kBranchCounters = 1U << 19;
/// perf sets this bit of `misc` when it counts the samples that its `--filter` has left out.
constexpr std::uint16_t kDroppedByFilter = 1U << 15;

/// The 64-bit fields that follow every record but a sample, under `sample_id_all`.
constexpr std::uint64_t kTrailerFields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                         PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                                         PERF_SAMPLE_IDENTIFIER;

std::size_t bytes_of_fields(std::uint64_t fields) { return std::size_t{8} * std::popcount(fields); }

void read_thread_and_time(ByteReader& in, std::uint64_t fields, Record& record) {
  if ((fields & PERF_SAMPLE_TID) != 0) {
    record.pid = in.i32();
    record.tid = in.i32();
  }
  if ((fields & PERF_SAMPLE_TIME) != 0) {
    // A time out of range is clamped to just past the limit, where the builder counts it as lost.
    record.time = Timestamp(Duration(std::min<std::uint64_t>(in.u64(), kMaxTime.count() + 1)));
  }
}

std::string_view read_counters(ByteReader& in, std::uint64_t format) {
  const std::string_view start = in.rest();
  const std::uint64_t counters = (format & PERF_FORMAT_GROUP) != 0 ? in.u64() : 1;
  in.skip(
      bytes_of_fields(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)));
  in.skip(counters, 8 + bytes_of_fields(format & (PERF_FORMAT_ID | kFormatLost)));
  return start.substr(0, start.size() - in.rest().size());
}

std::string_view read_branches(ByteReader& in, std::uint64_t type) {
  const std::uint64_t branches = in.u64();
  if ((type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0) in.skip(8);
  const std::string_view entries = in.bytes(branches, 24);
  if ((type & kBranchCounters) != 0) in.skip(branches, 8);
  return entries;
}

SampleRecord read_sample(ByteReader& in, const RecordLayout& layout, Record& record) {
  const auto has = [&](std::uint64_t field) { return (layout.sample_type & field) != 0; };
  SampleRecord sample{.period = layout.period, .register_mask = layout.register_mask};
  if (has(PERF_SAMPLE_IDENTIFIER)) sample.event_id = in.u64();
  if (has(PERF_SAMPLE_IP)) sample.ip = ProcessAddress{in.u64()};
  read_thread_and_time(in, layout.sample_type, record);
  if (has(PERF_SAMPLE_ADDR)) sample.block_address = in.u64();
  if (has(PERF_SAMPLE_ID)) sample.event_id = in.u64();
  if (has(PERF_SAMPLE_STREAM_ID)) in.skip(8);
  if (has(PERF_SAMPLE_CPU)) sample.cpu = static_cast<std::uint32_t>(in.u64());
  if (has(PERF_SAMPLE_PERIOD)) sample.period = in.u64();
  if (has(PERF_SAMPLE_READ)) sample.counters = read_counters(in, layout.read_format);
  if (has(PERF_SAMPLE_CALLCHAIN)) sample.call_chain = in.bytes(in.u64(), 8);
  if (has(PERF_SAMPLE_RAW)) in.skip(in.u32());
  if (has(PERF_SAMPLE_BRANCH_STACK)) sample.branches = read_branches(in, layout.branch_sample_type);
  if (const std::uint64_t abi = has(PERF_SAMPLE_REGS_USER) ? in.u64() : 0) {
    sample.user_arch = abi == PERF_SAMPLE_REGS_ABI_32 ? narrow_arch(layout.arch) : layout.arch;
    sample.registers = in.bytes(bytes_of_fields(layout.register_mask));
  }
  if (has(kSampleServerPids)) in.skip(in.u64(), 8);
  if (const std::uint64_t room = has(PERF_SAMPLE_STACK_USER) ? in.u64() : 0) {
    const std::string_view copy = in.bytes(room);
    sample.stack = copy.substr(0, in.u64());
  }
  sample.tail = in.rest();
  return sample;
}

std::optional<MapRecord> read_map(ByteReader& in, const PerfHeader& header) {
  MapRecord map{ProcessAddress{in.u64()}, in.u64(), FileOffset{in.u64()}};
  bool executable = (header.misc & PERF_RECORD_MISC_MMAP_DATA) == 0;
  if (header.type == PERF_RECORD_MMAP2) {
    ByteReader identity(in.bytes(24));
    if ((header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
      const std::uint8_t size = identity.u8();
      identity.skip(3);
      map.build_id = to_hex(identity.bytes(size));
    } else {
      map.device = std::rotl(identity.u64(), 32);
      map.inode = identity.u64();
      map.generation = identity.u32();
    }
    // Tools that write these records themselves, for mappings that exist already, may leave the
    // protection at 0.
    const std::uint32_t protection = in.u32();
    if (protection != 0) executable = (protection & PROT_EXEC) != 0;
    in.skip(4);
  }
  map.path = in.text(in.rest().size());
  map.in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
  return executable ? std::optional(std::move(map)) : std::nullopt;
}

SwitchRecord switch_of(const PerfHeader& header) {
  using To = SwitchRecord::To;
  if ((header.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0) return {To::running};
  return {(header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0 ? To::preempted : To::blocked};
}

/// Returns false for a kind of record that a profile does not need.
bool read_body(ByteReader& in, const PerfHeader& header, Record& record) {
  switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2: {
      read_thread_and_time(in, PERF_SAMPLE_TID, record);
      std::optional<MapRecord> map = read_map(in, header);
      if (map) record.body = std::move(*map);
      return map.has_value();
    }
    case PERF_RECORD_COMM:
      read_thread_and_time(in, PERF_SAMPLE_TID, record);
      record.body = NameRecord{std::string(in.text(in.rest().size())),
                               (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0};
      return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: {
      ForkRecord fork;
      record.pid = in.i32();
      fork.parent_pid = in.i32();
      record.tid = in.i32();
      fork.parent_tid = in.i32();
      record.body = header.type == PERF_RECORD_FORK ? decltype(record.body)(fork) : ExitRecord{};
      return true;
    }
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE: record.body = switch_of(header); return true;
    case PERF_RECORD_LOST:
      in.skip(8);
      record.body = LossRecord{loss::kLostByKernel, in.u64(), kRingOverflowed()};
      return true;
    case PERF_RECORD_LOST_SAMPLES:
      record.body = LossRecord{loss::kLostByKernel, in.u64()};
      return (header.misc & kDroppedByFilter) == 0;
    case PERF_RECORD_THROTTLE:
      record.body = LossRecord{loss::kThrottledByKernel, 1, kThrottled()};
      return true;
    default: return false;
  }
}

}  // namespace

std::optional<Record> decode_record(std::string_view bytes, const RecordLayout& layout) {
  ByteReader in(bytes);
  const PerfHeader header{in.u32(), in.u16(), in.u16()};
  Record record;
  if (header.type == PERF_RECORD_SAMPLE) {
    SampleRecord sample = read_sample(in, layout, record);
    const int mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    sample.in_kernel = mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_GUEST_KERNEL;
    record.body = sample;
  } else {
    const std::uint64_t trailer = layout.sample_id_all ? layout.sample_type & kTrailerFields : 0;
    ByteReader body(in.bytes(in.rest().size() - bytes_of_fields(trailer)));
    read_thread_and_time(in, trailer, record);
    if (!read_body(body, header, record)) return std::nullopt;
    if (!body.ok()) in = body;
  }
  if (!in.ok()) record.body = LossRecord{loss::kBadRecord};
  return record;
}

std::optional<std::uint64_t> event_id_of(std::string_view bytes, const RecordLayout& layout) {
  const std::uint64_t type = layout.sample_type;
  const bool is_sample = load<std::uint32_t>(bytes, 0) == PERF_RECORD_SAMPLE;
  if ((type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) == 0) return std::nullopt;
  if (!is_sample && !layout.sample_id_all) return std::nullopt;
  const std::uint64_t between =
      (type & PERF_SAMPLE_IDENTIFIER) != 0 ? 0
      : is_sample ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
                  : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
  const std::size_t distance = 8 + bytes_of_fields(type & between);
  return load<std::uint64_t>(bytes, is_sample ? distance : bytes.size() - distance);
}

std::vector<CounterValue> counter_values(const SampleRecord& sample, std::uint64_t read_format) {
  const bool is_group = (read_format & PERF_FORMAT_GROUP) != 0;
  const std::size_t time_bytes = bytes_of_fields(
      read_format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
  ByteReader in(sample.counters);
  // A group has its size and times before all its values, and a lone counter its times after.
  if (is_group) in.skip(8 + time_bytes);
  std::vector<CounterValue> values;
  while (!in.rest().empty()) {
    CounterValue& counter = values.emplace_back(CounterValue{sample.event_id, in.u64()});
    if (!is_group) in.skip(time_bytes);
    if ((read_format & PERF_FORMAT_ID) != 0) counter.event_id = in.u64();
    in.skip(bytes_of_fields(read_format & kFormatLost));
  }
  return values;
}

}  // namespace stackwire::native
