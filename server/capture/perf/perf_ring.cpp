#include "server/capture/perf/perf_ring.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include "profile/native/machine/byte_reader.h"
#include "profile/native/records/perf_record.h"

namespace stackwire::native {

std::optional<PerfRing> PerfRing::map(Descriptor event, int cpu, std::size_t bytes) {
  const auto page = static_cast<std::size_t>(getpagesize());
  void* memory = mmap(nullptr, page + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
  if (memory == MAP_FAILED) return std::nullopt;
  PerfRing ring;
  ring.event_ = std::move(event);
  ring.cpu_ = cpu;
  ring.memory_.reset(memory, [size = page + bytes](void* start) { munmap(start, size); });
  ring.data_ = {static_cast<const char*>(memory) + page, bytes};
  return ring;
}

bool PerfRing::lacks_room_for(std::size_t bytes) const {
  const auto* control = static_cast<const perf_event_mmap_page*>(memory_.get());
  return __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE) - control->data_tail + bytes >
         data_.size();
}

void PerfRing::drain(const std::function<void(std::string_view)>& visit) {
  auto* control = static_cast<perf_event_mmap_page*>(memory_.get());
  const std::uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
  for (std::uint64_t tail = control->data_tail; tail < head;) {
    // Records are multiples of 8 bytes, so a header never wraps.
    const std::size_t offset = tail & (data_.size() - 1);
    const std::size_t size = load<PerfHeader>(data_, offset)->size;
    std::string_view record = data_.substr(offset, size);
    if (record.size() < size)
      record = wrapped_.assign(record).append(data_, 0, size - record.size());
    visit(record);
    tail += size;
    __atomic_store_n(&control->data_tail, tail, __ATOMIC_RELEASE);
  }
}

}  // namespace stackwire::native
