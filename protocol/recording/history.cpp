#include "protocol/recording/history.h"

#include "profile/model/builder.h"

namespace stackwire {
namespace {

std::size_t approximate_bytes(const Profile& batch) {
  std::size_t bytes = sizeof batch + batch.stacks.size() * sizeof(StackNode);
  for (const Frame& frame : batch.frames) {
    bytes += sizeof frame + frame.name.size() + frame.url.size() + frame.library.size();
  }
  for (const Thread& thread : batch.threads) {
    bytes += sizeof thread + thread.samples.size() * sizeof(Sample);
    bytes += thread.waits.size() * sizeof(Wait);
  }
  for (const Marker& marker : batch.markers) bytes += sizeof marker + marker.name.size();
  for (const std::string& tag : batch.tags) bytes += sizeof(std::string) + tag.size();
  return bytes;
}

}  // namespace

void History::add(Batch batch, Timestamp now) {
  const std::size_t bytes = approximate_bytes(*batch);
  entries_.push_back({std::move(batch), now, bytes});
  bytes_ += bytes;
  while (!entries_.empty()) {
    const Entry& oldest = entries_.front();
    if (oldest.received >= now - length_) {
      if (bytes_ <= max_bytes_) break;
      crowded_out_ = oldest.received;
    }
    bytes_ -= oldest.bytes;
    entries_.pop_front();
  }
}

std::vector<Batch> History::batches(Timestamp now) const {
  std::vector<Batch> batches;
  if (crowded_out_ >= now - length_) {
    ProfileBuilder notice(Clock::monotonic);
    notice.lose(loss::kRecordingFull);
    notice.warn("The oldest part of the kept time did not fit in memory. Keep less of it.");
    batches.push_back(std::make_shared<const Profile>(notice.draft()));
  }
  for (const Entry& entry : entries_) {
    if (entry.received >= now - length_) batches.push_back(entry.batch);
  }
  return batches;
}

}  // namespace stackwire
