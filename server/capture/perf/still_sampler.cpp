#include "server/capture/perf/still_sampler.h"

#include <utility>

#include "profile/base/error.h"

namespace stackwire::native {

StillSampler::StillSampler(FeedOptions options) : options_(std::move(options)) {
  options_.handover = std::make_shared<Handover>();
  options_.from_exec = options_.waits = false;
  // A stop costs the program far more than a sample by perf events, so the usual rate is lower.
  // Any other rate was asked for.
  if (options_.interval == std::chrono::milliseconds(1)) options_.interval *= 8;
}

bool StillSampler::takes(int pid, RecordQueue& notes) {
  if (!options_.scripts || !options_.scripts->needs_still_thread(pid)) return false;
  try {
    if (!std::exchange(was_started_, true)) feed_ = start_ptrace_feed(options_);
  } catch (const Error& error) {
    notes.push(python_unread_record(error.what()));
  }
  return feed_ != nullptr && options_.handover->offer(pid);
}

std::vector<HeldRecord> StillSampler::take() {
  if (!feed_) return {};
  std::vector<HeldRecord> records = feed_->take().records;
  // Perf events tell of everything else.
  std::erase_if(records, [](const HeldRecord& held) {
    const auto* lost = std::get_if<LossRecord>(&held.record.body);
    return lost != nullptr ? lost->cause == loss::kThreadNotSampled
                           : !std::holds_alternative<SampleRecord>(held.record.body) &&
                                 !std::holds_alternative<WarningRecord>(held.record.body);
  });
  return records;
}

}  // namespace stackwire::native
