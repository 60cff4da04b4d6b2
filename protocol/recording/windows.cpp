#include "protocol/recording/windows.h"

#include <utility>

namespace stackwire {

void Windows::add(std::shared_ptr<Sampler> sampler) {
  const std::scoped_lock lock(mutex_);
  if (stage_ == Stage::finished) return;
  windows_.push_back(std::make_unique<Sampler::Window>(std::move(sampler), interval_, max_rows_));
  if (stage_ == Stage::open) windows_.back()->begin(monotonic_now());
}

std::optional<std::string> Windows::begin() {
  const std::scoped_lock lock(mutex_);
  const Timestamp deadline = monotonic_now() + kStartTimeout;
  std::vector<std::string> failures;
  for (const auto& window : windows_) {
    if (auto failure = window->await_start(deadline)) failures.push_back(std::move(*failure));
  }
  const Timestamp now = monotonic_now();
  for (const auto& window : windows_) window->begin(now);
  stage_ = Stage::open;
  if (failures.empty() || failures.size() < windows_.size()) return std::nullopt;
  return failures.front();
}

std::vector<Profile> Windows::finish() {
  std::unique_lock lock(mutex_);
  stage_ = Stage::finished;
  const auto windows = std::exchange(windows_, {});
  lock.unlock();

  const Timestamp now = monotonic_now();
  for (const auto& window : windows) window->end(now);
  std::vector<Profile> profiles;
  profiles.reserve(windows.size());
  for (const auto& window : windows) profiles.push_back(window->take(now + kStopTimeout));
  return profiles;
}

std::size_t Windows::rows() const {
  const std::scoped_lock lock(mutex_);
  std::size_t rows = 0;
  for (const auto& window : windows_) rows += window->rows();
  return rows;
}

}  // namespace stackwire
