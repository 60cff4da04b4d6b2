#include "server/capture/feed/feed.h"

#include <fmt/core.h>

#include <utility>

#include "profile/model/losses.h"

namespace stackwire::native {
namespace {
constexpr std::size_t kMaxQueuedBytes = std::size_t{512} << 20;
}  // namespace

HeldRecord::HeldRecord(Record borrowed) : record(std::move(borrowed)) {
  auto* sample = std::get_if<SampleRecord>(&record.body);
  if (sample == nullptr) return;
  sample->tail = {};
  bytes.reserve(sample->call_chain.size() + sample->registers.size() + sample->stack.size());
  for (std::string_view* part : {&sample->call_chain, &sample->registers, &sample->stack}) {
    const char* copy = bytes.data() + bytes.size();
    bytes.insert(bytes.end(), part->begin(), part->end());
    *part = {copy, part->size()};
  }
}

void RecordQueue::push(Record record) {
  const bool is_frequent = std::holds_alternative<SampleRecord>(record.body) ||
                           std::holds_alternative<SwitchRecord>(record.body);
  if (scripts_ && !is_frequent) scripts_->note(record);
  if (listener_) listener_(record);
  HeldRecord held(std::move(record));
  const std::scoped_lock lock(mutex_);
  if (is_frequent && bytes_ > kMaxQueuedBytes) {
    ++dropped_;
    return;
  }
  bytes_ += sizeof held + held.bytes.size();
  records_.push_back(std::move(held));
}

std::vector<HeldRecord> RecordQueue::take() {
  const std::scoped_lock lock(mutex_);
  if (dropped_ > 0) {
    records_.emplace_back(
        Record{.body = LossRecord{loss::kSamplerBehind, std::exchange(dropped_, 0)}});
  }
  bytes_ = 0;
  return std::exchange(records_, {});
}

Record map_record(Timestamp time, int pid, const procfs::Map& map) {
  return {time, pid, pid,
          MapRecord{.start = ProcessAddress{map.start},
                    .length = map.end - map.start,
                    .offset = FileOffset{map.offset},
                    .path = map.path,
                    .inode = map.inode}};
}

Record python_unread_record(std::string_view reason) {
  return {
      .body = WarningRecord{fmt::format(
          "Python is shown as machine code, since its frames are read with ptrace: {}", reason)}};
}

Record privileged_process_record(std::string_view name) {
  return {.body = LossRecord{
              loss::kThreadNotSampled, 1,
              fmt::format("{} is not sampled, so its time is missing: it is set-user-id, another "
                          "user's, or otherwise protected. To sample it, use sudo and --sampler "
                          "ptrace.",
                          name)}};
}

}  // namespace stackwire::native
