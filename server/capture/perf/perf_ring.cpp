#include "server/capture/perf/perf_ring.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include "profile/native/machine/byte_reader.h"

namespace stackwire::native {

std::shared_ptr<PerfRing> PerfRing::map(Descriptor event, int cpu, std::size_t bytes,
                                        const RecordLayout& layout) {
  const auto page = static_cast<std::size_t>(getpagesize());
  auto ring = std::make_shared<PerfRing>();
  void* memory = mmap(nullptr, page + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
  if (memory == MAP_FAILED) return nullptr;
  ring->event_ = std::move(event);
  ring->cpu_ = cpu;
  ring->layout_ = layout;
  ring->memory_.reset(memory, [size = page + bytes](void* start) { munmap(start, size); });
  ring->data_ = {static_cast<const char*>(memory) + page, bytes};
  return ring;
}

void PerfRing::copy() {
  if (std::optional<HeldRecord> last = copy_all_but_last_sample()) copies_.push(std::move(*last));
}

std::optional<HeldRecord> PerfRing::copy_all_but_last_sample() {
  const MutexLock lock(mutex_);
  auto* control = static_cast<perf_event_mmap_page*>(memory_.get());
  const std::uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
  // The kernel reports a loss only with its next record, which may come after this batch.
  if (head - control->data_tail + UINT16_MAX > data_.size())
    copies_.push(HeldRecord({.body = LossRecord{loss::kLostByKernel, 0}}));
  std::optional<HeldRecord> last;
  for (std::uint64_t tail = control->data_tail; tail < head;) {
    // Records are multiples of 8 bytes, so a header never wraps.
    const std::size_t offset = tail & (data_.size() - 1);
    const std::size_t size = load<PerfHeader>(data_, offset)->size;
    std::string_view bytes = data_.substr(offset, size);
    if (bytes.size() < size) bytes = wrapped_.assign(bytes).append(data_, 0, size - bytes.size());
    if (std::optional<Record> record = decode_record(bytes, layout_)) {
      auto* sample = std::get_if<SampleRecord>(&record->body);
      auto* change = std::get_if<SwitchRecord>(&record->body);
      if (sample != nullptr) sample->cpu = cpu_;
      if (change != nullptr) change->cpu = cpu_;
      if (last && (change == nullptr || change->to != SwitchRecord::To::preempted))
        copies_.push(*std::exchange(last, std::nullopt));
      if (sample != nullptr) {
        // Only a page fault has an address. The size of its page is the record's last field.
        if (sample->block_address != 0) {
          sample->origin = SampleOrigin::page_fault;
          sample->period = std::max<std::uint64_t>(load<std::uint64_t>(sample->tail, 0).value_or(0),
                                                   getpagesize());
        } else {
          ++samples_;
        }
        last.emplace(std::move(*record));
      } else {
        copies_.push(HeldRecord(std::move(*record)));
      }
    }
    tail += size;
    __atomic_store_n(&control->data_tail, tail, __ATOMIC_RELEASE);
  }
  return last;
}

}  // namespace stackwire::native
