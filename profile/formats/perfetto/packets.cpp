#include "profile/formats/perfetto/packets.h"

#include <zlib.h>

#include <new>

#include "profile/base/output_generator.h"

namespace stackwire::perfetto {

Packets::Packets(bool is_monotonic, std::string_view metric_name) {
  constexpr std::uint32_t kMonotonic = 3;
  constexpr std::uint32_t kBootTime = 6;
  // Perfetto reports an error unless a clock is tied to the time since boot. The two were equal at
  // boot, and a system trace has later snapshots, which count the time for which the machine slept.
  if (is_monotonic) {
    add({}, field::packet::kClockSnapshot, [&](protozero::pbf_writer& snapshot) {
      snapshot.add_uint32(field::clock_snapshot::kPrimaryClock, kMonotonic);
      for (const std::uint32_t clock : {kMonotonic, kBootTime}) {
        protozero::pbf_writer reading(snapshot, field::clock_snapshot::kClocks);
        reading.add_uint32(field::clock_snapshot::kClockId, clock);
        reading.add_uint64(field::clock_snapshot::kTimestamp, 0);
      }
    });
  }
  add({}, field::packet::kDefaults, [&](protozero::pbf_writer& defaults) {
    if (is_monotonic) defaults.add_uint32(field::defaults::kClockId, kMonotonic);
    protozero::pbf_writer of_samples(defaults, field::defaults::kPerfSample);
    protozero::pbf_writer(of_samples, field::defaults::kTimebase)
        .add_string(field::defaults::kTimebaseName, metric_name.data(), metric_name.size());
  });
}

bool Packets::full() const { return plain_.size() >= kPieceBytes; }

std::string Packets::take() {
  uLongf size = compressBound(plain_.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size,
               reinterpret_cast<const Bytef*>(plain_.data()), plain_.size()) != Z_OK)
    throw std::bad_alloc();
  plain_.clear();
  std::string piece;
  protozero::pbf_writer trace(piece);
  protozero::pbf_writer(trace, field::kTracePacket)
      .add_bytes(field::packet::kCompressedPackets, packed.data(), size);
  return piece;
}

}  // namespace stackwire::perfetto
