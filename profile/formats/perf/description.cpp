#include "profile/formats/perf/description.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "profile/base/error.h"
#include "profile/base/scanning.h"
#include "profile/base/text.h"
#include "profile/formats/perf/record_stream.h"

namespace stackwire::perf {
namespace {

using native::Arch;
using native::ByteReader;
using native::load;

constexpr std::size_t kFileHeaderBytes = 104;
constexpr std::size_t kFeatureBitsAt = 72;
constexpr std::size_t kMaxEvents = 4096;

enum class Feature : std::uint8_t {
  build_ids = 2,
  os_release = 4,
  arch = 6,
  event_names = 12,
  folder = 24,
  cpu_capabilities = 28,
  hiperf_symbols = 192,
  hiperf_off_cpu = 195,
  hiperf_stacks = 197,
};

/// The bytes that an (offset, size) pair points at, if they are all in the file.
std::optional<std::string_view> section_at(std::string_view file, std::uint64_t pair) {
  const auto offset = load<std::uint64_t>(file, pair);
  const auto size = load<std::uint64_t>(file, pair + 8);
  if (!size || !offset || *offset > file.size() || *size > file.size() - *offset)
    return std::nullopt;
  return file.substr(*offset, *size);
}

/// Names an event in a file whose feature sections are missing.
std::string default_event_name(const perf_event_attr& event) {
  // In the order of `perf_hw_id` and `perf_sw_ids`.
  constexpr std::array kHardware = {"cycles",       "instructions", "cache-references",
                                    "cache-misses", "branches",     "branch-misses"};
  constexpr std::array kSoftware = {
      "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
      "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"};
  // On a chip with two kinds of core, the upper half of a hardware event's number names the PMU.
  const std::uint32_t pmu = event.config >> 32;
  if (const auto id = static_cast<std::uint32_t>(event.config);
      event.type == PERF_TYPE_HARDWARE && id < kHardware.size()) {
    return pmu == 0 ? kHardware.at(id) : fmt::format("cpu_{}/{}/", pmu, kHardware.at(id));
  }
  if (event.type == PERF_TYPE_SOFTWARE && event.config < kSoftware.size())
    return kSoftware.at(event.config);
  return fmt::format("event-{}-{}", event.type, event.config);
}

/// Infers the architecture of a file whose feature sections are missing. Every recorder asks for
/// all of an architecture's registers.
Arch arch_with_registers(std::uint64_t mask) {
  for (const Arch arch : {Arch::aarch64, Arch::x86_64, Arch::arm}) {
    const std::uint64_t all = native::traits_of(arch).perf_mask();
    if ((mask & all) == all) return arch;
  }
  return Arch::unknown;
}

}  // namespace

std::string_view Description::read_file_header(std::string_view file) {
  if (file.size() < kFileHeaderBytes)
    throw Error(fmt::format("byte {}: the header is cut short", file.size()));
  const std::uint64_t entry_bytes = *load<std::uint64_t>(file, 16);
  std::optional<std::string_view> entries = section_at(file, 24);
  if (!entries || entry_bytes < PERF_ATTR_SIZE_VER0 + 16) {
    throw Error("byte 16: the table of events is damaged, or lies outside the file");
  }
  for (; entries->size() >= entry_bytes; entries->remove_prefix(entry_bytes)) {
    // An entry has the attributes, followed by the offset and size of the event's ids.
    const std::uint64_t ids = entries->data() - file.data() + entry_bytes - 16;
    add_event(entries->substr(0, entry_bytes - 16), section_at(file, ids).value_or(""));
  }

  const std::uint64_t start = *load<std::uint64_t>(file, 40);
  const std::optional<std::string_view> records = section_at(file, 40);
  // A perf that is killed leaves the size at 0.
  if (!records || (records->empty() && start < file.size() && !section_at(file, start))) {
    cut_short = true;
    return file.substr(std::min<std::uint64_t>(start, file.size()));
  }
  read_features(file, start + records->size());
  return *records;
}

void Description::read_features(std::string_view file, std::uint64_t table) {
  for (std::size_t feature = 0; feature < 256; ++feature) {
    if ((file[kFeatureBitsAt + feature / 8] >> feature % 8 & 1) == 0) continue;
    if (const std::optional<std::string_view> content = section_at(file, table)) {
      read_feature(feature, *content);
    } else {
      cut_short = true;
    }
    table += 16;
  }
}

void Description::read_pipe_record(std::string_view record) {
  constexpr std::uint64_t kNameUpdate = 2;
  ByteReader in(record.substr(sizeof(native::PerfHeader)));
  switch (static_cast<ToolRecord>(load<std::uint32_t>(record, 0).value_or(0))) {
    case ToolRecord::attributes: {
      const std::string_view attributes = in.bytes(load<std::uint32_t>(in.rest(), 4).value_or(0));
      add_event(attributes, in.rest());
      break;
    }
    case ToolRecord::feature: {
      const std::uint64_t feature = in.u64();
      read_feature(feature, in.rest());
      break;
    }
    case ToolRecord::build_id: read_build_ids(record); break;
    case ToolRecord::event_update:
      if (in.u64() != kNameUpdate) break;
      if (const auto event = event_by_id_.find(in.u64()); event != event_by_id_.end()) {
        events[event->second].name = in.text(in.rest().size());
      }
      break;
    default: break;
  }
}

void Description::add_event(std::string_view attributes, std::string_view ids) {
  if (events.size() == kMaxEvents)
    throw Error(fmt::format("it has more than {} events", kMaxEvents));
  // `perf_event_attr` has grown over the years. Fields that an older version lacks are zero.
  perf_event_attr event{};
  std::ranges::copy(attributes.substr(0, sizeof event), reinterpret_cast<char*>(&event));
  const std::uint64_t frequency = event.freq != 0 ? event.sample_freq : 0;
  for (ByteReader in(ids); !in.rest().empty();) event_by_id_[in.u64()] = events.size();
  events.push_back(
      {.name = default_event_name(event),
       .layout = {.sample_type = event.sample_type,
                  .read_format = event.read_format,
                  .branch_sample_type = event.branch_sample_type,
                  .register_mask = event.sample_regs_user,
                  .sample_id_all = event.sample_id_all != 0,
                  .period = frequency != 0 ? 1'000'000'000 / frequency : event.sample_period},

       .on_monotonic_clock = event.use_clockid != 0 && event.clockid == CLOCK_MONOTONIC,
       .with_switches = event.context_switch != 0,
       .inherited = event.inherit != 0,
       .max_chain_length = event.sample_max_stack});
}

void Description::read_feature(std::uint64_t feature, std::string_view content) {
  if (feature > 255) return;
  is_hiperf |= feature >= static_cast<std::uint64_t>(Feature::hiperf_symbols);
  ByteReader in(content);
  switch (static_cast<Feature>(feature)) {
    case Feature::build_ids: read_build_ids(content); break;
    case Feature::os_release: binaries.kernel->release = in.text(in.u32()); break;
    case Feature::arch: binaries.arch = native::parse_arch(in.text(in.u32())); break;
    case Feature::event_names: read_event_names(content); break;
    case Feature::folder: is_in_folder = true; break;
    case Feature::cpu_capabilities: read_cpu_capabilities(content); break;
    case Feature::hiperf_symbols: cut_short |= !read_hiperf_symbols(content, binaries); break;
    case Feature::hiperf_off_cpu: samples_switches = true; break;
    case Feature::hiperf_stacks: cut_short |= !stacks.read(content); break;
    default: break;
  }
}

void Description::read_build_ids(std::string_view records) {
  constexpr std::uint16_t kHasSize = 1 << 15;
  constexpr std::size_t kLongestId = 20;
  for (ByteReader all(records); !all.rest().empty();) {
    const native::PerfHeader header{all.u32(), all.u16(), all.u16()};
    ByteReader in(all.bytes(header.size - sizeof header));
    in.skip(4);
    const std::string_view field = in.bytes(24);
    const std::string path(in.text(in.rest().size()));
    if (!in.ok()) return;
    const std::size_t size =
        (header.misc & kHasSize) != 0 ? std::uint8_t(field[kLongestId]) : kLongestId;
    (path == native::kKernelPath ? binaries.kernel->build_id : binaries.build_ids[path]) =
        to_hex(field.substr(0, std::min(size, kLongestId)));
  }
}

void Description::read_event_names(std::string_view content) {
  ByteReader in(content);
  const std::size_t count = std::min<std::size_t>(in.u32(), events.size());
  const std::uint32_t attribute_bytes = in.u32();
  for (std::size_t i = 0; i < count; ++i) {
    in.skip(attribute_bytes);
    const std::uint32_t ids = in.u32();
    const std::string_view name = in.text(in.u32());
    in.skip(ids, 8);
    if (in.ok() && !name.empty()) events[i].name = name;
  }
}

void Description::read_cpu_capabilities(std::string_view content) {
  ByteReader in(content);
  for (std::uint32_t count = in.u32(); count > 0 && in.ok(); --count) {
    const std::string_view name = in.text(in.u32());
    const std::string_view value = in.text(in.u32());
    if (name == "branches") max_branches = parse_number<std::size_t>(value).value_or(max_branches);
  }
}

void Description::complete() {
  if (events.empty()) throw Error("the recording describes no event");
  for (const Event& event : events) {
    if (binaries.arch == Arch::unknown)
      binaries.arch = arch_with_registers(event.layout.register_mask);
  }
  for (Event& event : events) event.layout.arch = binaries.arch;
}

const Event& Description::event_of(std::string_view record) const {
  if (events.size() == 1) return events.front();
  const Event* event =
      event_with_id(native::event_id_of(record, events.front().layout).value_or(0));
  return event != nullptr ? *event : events.front();
}

const Event* Description::event_with_id(std::uint64_t id) const {
  const auto found = event_by_id_.find(id);
  return found == event_by_id_.end() ? nullptr : &events[found->second];
}

}  // namespace stackwire::perf
