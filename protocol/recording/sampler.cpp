#include "protocol/recording/sampler.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "profile/model/copy.h"

namespace stackwire {
namespace {

/// Short enough that little is left to do when a recording stops.
constexpr auto kCollectEvery = std::chrono::milliseconds(250);

}  // namespace

Sampler::Window::Window(std::shared_ptr<Sampler> sampler, Duration interval)
    : sampler_(std::move(sampler)) {
  builder_.set_format(sampler_->source().info().runtime);
  sampler_->open(*this, interval);
}

Sampler::Window::~Window() {
  if (sampler_) sampler_->close(*this, monotonic_now());
}

Profile Sampler::Window::close(Timestamp end) {
  std::exchange(sampler_, nullptr)->close(*this, end);
  builder_.cover(range_);
  return std::move(builder_).finish();
}

void Sampler::Window::add(const Profile& batch) {
  if (rows_ >= kMaxRecordedRows) {
    builder_.lose(loss::kRecordingFull, batch.sample_rows());
    return;
  }
  copy_into(builder_, batch, {.window = range_});
  std::size_t rows = builder_.draft().sample_rows();
  for (const Thread& thread : builder_.draft().threads) rows += thread.waits.size();
  rows_ = rows;
}

Sampler::Sampler(std::unique_ptr<Source> source)
    : source_(std::move(source)),
      collector_([this](const std::stop_token& stop) { collect_regularly(stop); }) {}

void Sampler::open(Window& window, Duration interval) {
  const std::scoped_lock lock(mutex_);
  if (windows_.empty()) source_->start(interval);
  window.range_.start = monotonic_now();
  windows_.push_back(&window);
  changed_.notify_one();
}

void Sampler::close(Window& window, Timestamp end) {
  const std::scoped_lock lock(mutex_);
  window.range_.end = std::max(end, window.range_.start);
  collect(windows_.size() == 1 ? &Source::stop : &Source::flush);
  std::erase(windows_, &window);
}

void Sampler::collect(void (Source::*hand_over)(ProfileBuilder&)) {
  ProfileBuilder batch(Clock::monotonic);
  try {
    std::invoke(hand_over, *source_, batch);
  } catch (const std::exception& error) {
    batch.lose(loss::kSourceFailed);
    batch.warn(fmt::format("{}: {}", source_->info().title, error.what()));
  }
  for (Window* window : windows_) window->add(batch.draft());
}

void Sampler::collect_regularly(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !windows_.empty(); })) {
    const auto idle = [this] { return windows_.empty(); };
    if (!changed_.wait_for(lock, stop, kCollectEvery, idle)) collect(&Source::flush);
  }
}

}  // namespace stackwire
