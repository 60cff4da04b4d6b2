#include "profile/formats/perfetto/packets.h"

#include <zlib.h>

#include <new>

#include "profile/base/output_generator.h"

namespace stackwire::perfetto {

Packets::Packets(std::uint32_t clock, std::int64_t start_us, std::string_view metric_name) {
  // A system trace has snapshots that tie this clock to its own, so none is made up here.
  if (clock != 0) {
    add({}, field::packet::kClockSnapshot, [&](protozero::pbf_writer& snapshot) {
      snapshot.add_uint32(field::clock_snapshot::kPrimaryClock, clock);
      protozero::pbf_writer reading(snapshot, field::clock_snapshot::kClocks);
      reading.add_uint32(field::clock_snapshot::kClockId, clock);
      reading.add_uint64(field::clock_snapshot::kTimestamp, start_us * 1000);
    });
  }
  add({}, field::packet::kDefaults, [&](protozero::pbf_writer& defaults) {
    if (clock != 0) defaults.add_uint32(field::defaults::kClockId, clock);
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
