#include "protocol/recording/windows.h"

#include <algorithm>
#include <utility>

#include "profile/base/check.h"

namespace stackwire {
namespace {

/// The current time or, if a history is kept and all programs have gone, the time when the last one
/// went.
Timestamp end_of_history(const std::vector<std::shared_ptr<Sampler::Window>>& windows) {
  const Timestamp now = monotonic_now();
  std::optional<Timestamp> latest;
  for (const auto& window : windows) latest = std::max(latest, window->kept_until(now));
  return latest.value_or(now);
}

}  // namespace

void Windows::add(std::shared_ptr<Sampler> sampler) {
  const MutexLock lock(mutex_);
  if (phase_ == RecordingPhase::ended) return;
  windows_.push_back(std::make_shared<Sampler::Window>(std::move(sampler), interval_, started_,
                                                       max_rows_, purpose_));
  if (phase_ == RecordingPhase::open) windows_.back()->begin(monotonic_now());
}

std::optional<std::string> Windows::begin() {
  MutexLock lock(mutex_);
  STACKWIRE_ASSERT(phase_ == RecordingPhase::starting);
  phase_ = RecordingPhase::open;
  const auto windows = windows_;
  lock.unlock();

  const Timestamp now = end_of_history(windows);
  std::vector<std::string> failures;
  for (const auto& window : windows) {
    if (auto failure = window->failure()) failures.push_back(std::move(*failure));
    window->begin(now);
    window->catch_up();
  }
  if (failures.empty() || failures.size() < windows.size()) return std::nullopt;
  return failures.front();
}

void Windows::flush(const SourceWait& delivered) {
  const MutexLock lock(mutex_);
  for (const auto& window : windows_) window->flush(delivered);
}

void Windows::end(const SourceWait& delivered) {
  const MutexLock lock(mutex_);
  phase_ = RecordingPhase::ended;
  const Timestamp now = end_of_history(windows_);
  for (const auto& window : windows_) window->end(now, delivered);
}

std::vector<Profile> Windows::take() {
  MutexLock lock(mutex_);
  STACKWIRE_ASSERT(phase_ == RecordingPhase::ended);
  const auto windows = std::exchange(windows_, {});
  lock.unlock();

  std::vector<Profile> profiles;
  profiles.reserve(windows.size());
  for (const auto& window : windows) profiles.push_back(window->take());
  return profiles;
}

std::vector<Profile> Windows::so_far() const {
  MutexLock lock(mutex_);
  const auto windows = windows_;
  lock.unlock();
  std::vector<Profile> profiles;
  profiles.reserve(windows.size());
  for (const auto& window : windows) profiles.push_back(window->so_far());
  return profiles;
}

std::size_t Windows::sum_of(std::size_t (Sampler::Window::*count)() const) const {
  const MutexLock lock(mutex_);
  std::size_t sum = 0;
  for (const auto& window : windows_) sum += (*window.*count)();
  return sum;
}

std::size_t Windows::samples() const { return sum_of(&Sampler::Window::samples); }
std::size_t Windows::rows() const { return sum_of(&Sampler::Window::rows); }
std::size_t Windows::bytes() const { return sum_of(&Sampler::Window::bytes); }

}  // namespace stackwire
