#include "server/sources/remote/attachment.h"

namespace stackwire::remote {
namespace {
constexpr Duration kReadEvery = std::chrono::seconds(60);
}  // namespace

void StopToRead::start(Duration interval) {
  interval_ = interval;
  asked_ = monotonic_now();
  paused_.reset();
  start_profiler(interval);
}

void StopToRead::poll() {
  stand_by();
  if (const std::optional<Timestamp> paused = paused_) {
    start(interval_);
    pending_.mark("not sampled while its profiler was read", {*paused, monotonic_now()});
  } else if (monotonic_now() - asked_ >= kReadEvery) {
    flush();
  }
}

void StopToRead::flush() {
  if (paused_) return;
  paused_ = monotonic_now();
  stop_and_read();
}

}  // namespace stackwire::remote
