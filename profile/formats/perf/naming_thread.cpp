#include "profile/formats/perf/naming_thread.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

namespace stackwire::perf {
namespace {

constexpr std::size_t kParcelBytes = std::size_t{32} << 10;
constexpr std::size_t kMaxQueuedParcels = 64;

auto& frames_of(auto& last_frames, std::int32_t tid) {
  return last_frames[static_cast<std::uint32_t>(tid) % last_frames.size()];
}

}  // namespace

NamingThread::NamingThread(Receiver receive)
    : receiving_(std::async(std::launch::async, [this, receive = std::move(receive)] {
        try {
          receive_all(receive);
        } catch (...) {
          close();
          throw;
        }
      })) {}

NamingThread::~NamingThread() {
  {
    const MutexLock lock(mutex_);
    queue_.clear();
  }
  close();
}

void NamingThread::close() {
  const MutexLock lock(mutex_);
  is_closed_ = true;
  changed_.notify_all();
}

void NamingThread::add(native::Record record) {
  filling_.records.push_back(std::move(record));
  flush_if_full();
}

void NamingThread::add_sample(const native::Record& record, const native::WalkedStack& stack) {
  std::vector<native::ProcessAddress>& last = frames_of(last_sent_, record.tid);
  const auto outermost_first = stack.user_frames | std::views::reverse |
                               std::views::transform(&native::WalkedFrame::address);
  const auto [last_differs, differs] = std::ranges::mismatch(last, outermost_first);
  const std::ptrdiff_t kept = last_differs - last.begin();
  last.resize(kept);
  std::ranges::copy(differs, outermost_first.end(), std::back_inserter(last));

  std::vector<native::ProcessAddress>& addresses = filling_.addresses;
  addresses.insert(addresses.end(), stack.kernel_frames.begin(), stack.kernel_frames.end());
  addresses.insert(addresses.end(), last.begin() + kept, last.end());
  const auto& sample = std::get<native::SampleRecord>(record.body);
  filling_.samples.push_back(
      {.time = record.time,
       .period = sample.period,
       .pid = record.pid,
       .tid = record.tid,
       .cpu = sample.cpu,
       .records_before = static_cast<std::uint16_t>(filling_.records.size()),
       .kernel_frames = static_cast<std::uint16_t>(stack.kernel_frames.size()),
       .new_frames = static_cast<std::uint32_t>(last.size() - kept),
       .kept_frames = static_cast<std::uint32_t>(kept),
       .truncated = stack.truncated,
       .repaired = stack.repaired});
  flush_if_full();
}

void NamingThread::flush_if_full() {
  if (std::span(filling_.records).size_bytes() + std::span(filling_.samples).size_bytes() +
          std::span(filling_.addresses).size_bytes() >=
      kParcelBytes)
    flush();
}

void NamingThread::flush() {
  MutexLock lock(mutex_);
  changed_.wait(lock, [this]() STACKWIRE_REQUIRES(mutex_) {
    return is_closed_ || queue_.size() < kMaxQueuedParcels;
  });
  if (is_closed_) {
    lock.unlock();
    receiving_.get();
    return;
  }
  // The copy has no spare room, and `filling_` keeps its own.
  queue_.push_back(filling_);
  changed_.notify_all();
  filling_.records.clear();
  filling_.samples.clear();
  filling_.addresses.clear();
}

void NamingThread::finish() {
  flush();
  close();
  receiving_.get();
}

std::optional<NamingThread::Parcel> NamingThread::next_parcel() {
  MutexLock lock(mutex_);
  changed_.wait(lock,
                [this]() STACKWIRE_REQUIRES(mutex_) { return is_closed_ || !queue_.empty(); });
  if (queue_.empty()) return std::nullopt;
  Parcel parcel = std::move(queue_.front());
  queue_.pop_front();
  changed_.notify_all();
  return parcel;
}

void NamingThread::receive_all(const Receiver& receive) {
  LastFrames last_received;
  native::WalkedStack stack;
  while (const std::optional<Parcel> parcel = next_parcel()) {
    std::size_t records = 0;
    auto address = parcel->addresses.begin();
    for (const PackedSample& sample : parcel->samples) {
      while (records < sample.records_before) receive(parcel->records[records++], nullptr);

      stack.kernel_frames.assign(address, address + sample.kernel_frames);
      address += sample.kernel_frames;
      std::vector<native::ProcessAddress>& last = frames_of(last_received, sample.tid);
      last.resize(sample.kept_frames);
      last.insert(last.end(), address, address + sample.new_frames);
      address += sample.new_frames;
      stack.user_frames.resize(last.size());
      std::ranges::transform(last, stack.user_frames.rbegin(),
                             [](native::ProcessAddress each) { return native::WalkedFrame{each}; });
      stack.truncated = sample.truncated;
      stack.repaired = sample.repaired;
      receive({sample.time, sample.pid, sample.tid,
               native::SampleRecord{.period = sample.period, .cpu = sample.cpu}},
              &stack);
    }
    while (records < parcel->records.size()) receive(parcel->records[records++], nullptr);
  }
}

}  // namespace stackwire::perf
