#include "server/embed/tagged_capture.h"

#include <unistd.h>

#include <boost/unordered/unordered_flat_map.hpp>

#include "server/embed/sources.h"
#include "server/system/procfs.h"

namespace stackwire::embed {
namespace {

constexpr std::uint32_t kStackBytes = 16 << 10;

constexpr Duration kCollectEvery = std::chrono::milliseconds(5);
constexpr std::size_t kMaxWaitingBytes = std::size_t{512} << 20;

bool is_foreign_or_own(int pid, int tid) {
  if (pid != getpid()) return true;
  const std::optional<procfs::Status> status = procfs::status(pid, tid);
  return status && status->name == kOwnThreadName;
}

/// An index of the threads' tag slots. It is valid for samples taken before it was built.
class TagFinder {
 public:
  TagFinder() {
    for (const TagSlot& slot : TagHistory::slots()) {
      // Thread ids are reused. Of two slots with the same id, the living thread's is the one to
      // use.
      const TagSlot*& known = slots_[slot.tid.load()];
      if (known == nullptr || slot.vacant_since < 0) known = &slot;
    }
  }

  [[nodiscard]] std::optional<TagWord> at(int tid, Timestamp time) const {
    if (const auto slot = slots_.find(tid); slot != slots_.end())
      return slot->second->word_at(time);
    const bool all_have_slots = TagHistory::slots().size() < kMaxTaggedThreads;
    return all_have_slots ? std::optional<TagWord>(0) : std::nullopt;
  }

 private:
  boost::unordered_flat_map<int, const TagSlot*> slots_;
};

}  // namespace

native::CapturePlan TaggedCapture::plan(SamplerKind sampler, std::optional<Duration> interval) {
  return native::plan_capture({.scope = {.pid = getpid(), .leaves_out = is_foreign_or_own},
                               .options = {.sampler = sampler, .stack_bytes = kStackBytes},
                               .interval = interval},
                              native::host_capabilities());
}

TaggedCapture::TaggedCapture(const native::CapturePlan& plan)
    : sampler_(plan.sampler), pid_(getpid()), capture_(plan, nullptr) {
  collector_ = std::jthread([this](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(kCollectEvery)) {
      try {
        collect();
      } catch (...) {
        const MutexLock lock(mutex_);
        waiting_.failure = std::current_exception();
      }
    }
  });
}

bool TaggedCapture::is_wanted(const native::Record& record) {
  if (std::holds_alternative<native::LossRecord>(record.body)) return true;
  // The kernel reports pid -1 for a thread that is exiting.
  if (record.pid != pid_ && record.pid >= 0) return false;
  if (const auto* fork = std::get_if<native::ForkRecord>(&record.body)) {
    own_threads_.erase(record.tid);
    if (own_threads_.contains(fork->parent_tid)) own_threads_.insert(record.tid);
  }
  const auto* name = std::get_if<native::NameRecord>(&record.body);
  if (name != nullptr && name->name == kOwnThreadName) own_threads_.insert(record.tid);
  return !own_threads_.contains(record.tid) ||
         std::holds_alternative<native::MapRecord>(record.body) ||
         std::holds_alternative<native::ExitRecord>(record.body);
}

void TaggedCapture::collect() {
  const MutexLock lock(mutex_);
  native::Capture::Records taken = capture_.take();
  waiting_.until = taken.until;
  if (taken.records.empty()) return;
  const TagFinder finder;
  for (native::HeldRecord& held : taken.records) {
    const native::Record& record = held.record;
    if (!is_wanted(record)) continue;
    std::optional<TagWord> tags;
    if (const auto* sample = std::get_if<native::SampleRecord>(&record.body)) {
      if (waiting_bytes_ > kMaxWaitingBytes) {
        ++waiting_.dropped;
        continue;
      }
      const Duration dated_back(sampler_ == SamplerKind::signal ? sample->period : 0);
      tags = finder.at(record.tid, record.time + dated_back);
    }
    waiting_bytes_ += sizeof held + held.bytes.size();
    waiting_.entries.push_back({std::move(held), tags});
  }
}

TaggedCapture::TaggedRecords TaggedCapture::take() {
  collect();
  const MutexLock lock(mutex_);
  waiting_bytes_ = 0;
  return std::exchange(waiting_, {});
}

}  // namespace stackwire::embed
