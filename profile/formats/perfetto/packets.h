#pragma once

#include <cstdint>
#include <optional>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <string_view>

namespace stackwire::perfetto {

/// The field numbers of https://github.com/google/perfetto/tree/main/protos/perfetto/trace, each in
/// a namespace that is named after its message.
namespace field {
inline constexpr std::uint32_t kTracePacket = 1;
/// Every interned message has its id here.
inline constexpr std::uint32_t kInternedId = 1;
namespace packet {
inline constexpr std::uint32_t kClockSnapshot = 6, kTimestamp = 8, kSequenceId = 10,
                               kTrackEvent = 11, kInternedData = 12, kSequenceFlags = 13,
                               kCompressedPackets = 50, kDefaults = 59, kTrackDescriptor = 60,
                               kPerfSample = 66;
}
namespace defaults {
inline constexpr std::uint32_t kClockId = 58, kPerfSample = 12, kTimebase = 1, kTimebaseName = 10;
}
namespace clock_snapshot {
inline constexpr std::uint32_t kClocks = 1, kPrimaryClock = 2, kClockId = 1, kTimestamp = 2;
}
namespace interned {
inline constexpr std::uint32_t kCategories = 1, kEventNames = 2, kSourceLocations = 4,
                               kFunctionNames = 5, kFrames = 6, kCallstacks = 7, kMappingPaths = 17,
                               kSourcePaths = 18, kMappings = 19;
inline constexpr std::uint32_t kText = 2, kPathOfMapping = 7, kFramesOfCallstack = 2;
}  // namespace interned
namespace source_location {
inline constexpr std::uint32_t kFile = 2, kLine = 4;
}
namespace frame {
inline constexpr std::uint32_t kName = 2, kMapping = 3, kRelativeAddress = 4, kSourcePath = 5,
                               kLine = 6;
}
namespace sample {
inline constexpr std::uint32_t kPid = 2, kTid = 3, kCallstack = 4, kCpuMode = 5;
}
namespace track {
inline constexpr std::uint32_t kUuid = 1, kName = 2, kProcess = 3, kThread = 4, kParent = 5,
                               kCounter = 8;
inline constexpr std::uint32_t kPid = 1, kTid = 2, kThreadName = 5, kProcessName = 6,
                               kCounterUnit = 3;
}  // namespace track
namespace event {
inline constexpr std::uint32_t kCategoryId = 3, kType = 9, kNameId = 10, kTrack = 11, kName = 23,
                               kCounterValue = 30, kSourceLocationId = 34, kFlows = 47,
                               kEndingFlows = 48;
/// The values of `kType`.
inline constexpr int kBegin = 1, kEnd = 2, kInstant = 3, kCounter = 4;
}  // namespace event
}  // namespace field

/// Collects the packets of one sequence, and hands them out compressed.
class Packets {
 public:
  /// `is_monotonic` says whether the times are those of `CLOCK_MONOTONIC`.
  Packets(bool is_monotonic, std::string_view metric_name);

  /// Adds a packet. `fill` writes the message in its field `kind`.
  void add(std::optional<std::int64_t> time_us, std::uint32_t kind, const auto& fill) {
    protozero::pbf_writer trace(plain_);
    protozero::pbf_writer packet(trace, field::kTracePacket);
    if (time_us) packet.add_uint64(field::packet::kTimestamp, *time_us * 1000);
    packet.add_uint32(field::packet::kSequenceId, kSequence);
    if (kind == field::packet::kDefaults)
      packet.add_uint32(field::packet::kSequenceFlags, kClearsState);
    protozero::pbf_writer message(packet, kind);
    fill(message);
  }

  [[nodiscard]] bool full() const;
  std::string take();

 private:
  /// This id is far from the small ids of a system trace that this trace may be appended to.
  static constexpr std::uint32_t kSequence = 0x5357'0001;
  static constexpr std::uint32_t kClearsState = 1;

  std::string plain_;
};

}  // namespace stackwire::perfetto
