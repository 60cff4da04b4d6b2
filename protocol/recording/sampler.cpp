#include "protocol/recording/sampler.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "profile/model/copy.h"

namespace stackwire {
namespace {

/// For a source whose samples keep bringing new frames and stacks.
constexpr std::size_t kMaxRecordedBytes = std::size_t{2} << 30;
constexpr Duration kStandByEvery = std::chrono::milliseconds(250);

void note_failure(ProfileBuilder& builder, const Source& source, std::string_view cause,
                  Timestamp time) {
  const std::string title = source.info().title;
  const std::string sentence = fmt::format("{}: {}", title, cause);
  builder.lose(loss::kSourceFailed);
  builder.warn(sentence);
  builder.add_marker({sentence, title, {time, time}});
}

bool holds_nothing(const Profile& batch) {
  return batch.threads.empty() && batch.markers.empty() && batch.losses.empty() &&
         batch.warnings.empty();
}

}  // namespace

Sampler::Window::Window(std::shared_ptr<Sampler> sampler, Duration interval, std::size_t max_rows)
    : sampler_(std::move(sampler)), max_rows_(max_rows) {
  const Lock lock(sampler_->mutex_);
  if (!sampler_->wanted()) sampler_->interval_ = interval;
  if (sampler_->history_) backlog_ = sampler_->history_->batches(monotonic_now());
  if (!sampler_->sampling_) request_ = sampler_->request();
  sampler_->windows_.push_back(this);
}

Sampler::Window::~Window() {
  if (!sampler_) return;
  {
    const Lock lock(sampler_->mutex_);
    open_ = false;
    // Nobody wants these samples, so a source that goes on is not disturbed for them.
    request_ = sampler_->wanted() ? 0 : sampler_->request();
  }
  leave(monotonic_now() + kStopTimeout);
}

std::optional<std::string> Sampler::Window::await_start(Timestamp deadline) {
  Lock lock(sampler_->mutex_);
  sampler_->await(lock, request_, deadline);
  return failure_;
}

void Sampler::Window::begin(Timestamp now) {
  const Lock lock(sampler_->mutex_);
  range_.start = now;
  if (sampler_->history_ && sampler_->sampling_) {
    range_.start =
        std::max(now - sampler_->history_->length(), std::min(sampler_->sampling_since_, now));
  }
  const auto backlog = std::exchange(backlog_, std::nullopt);
  for (const SharedProfile& batch : *backlog) add(batch);
}

void Sampler::Window::end(Timestamp now) {
  const Lock lock(sampler_->mutex_);
  range_.end = std::max(now, range_.start);
  if (!std::exchange(open_, false)) return;
  sampler_->flush_asked_ = true;
  request_ = sampler_->request();
}

bool Sampler::Window::leave(Timestamp deadline) {
  Lock lock(sampler_->mutex_);
  const bool served = sampler_->await(lock, request_, deadline);
  std::erase(sampler_->windows_, this);
  return served;
}

Profile Sampler::Window::take(Timestamp deadline) {
  const bool served = leave(deadline);
  const std::shared_ptr<Sampler> sampler = std::move(sampler_);
  const Source& source = sampler->source();
  if (!served) note_failure(builder_, source, "its last samples did not come in time", range_.end);
  if (failure_) {
    builder_.lose(loss::kSourceFailed);
    builder_.warn(*failure_);
    builder_.add_marker({*failure_, source.info().title, range_});
  }
  builder_.set_format(source.info().runtime);
  builder_.cover(range_);
  return std::move(builder_).finish();
}

void Sampler::Window::add(const SharedProfile& batch) {
  if (backlog_) {
    backlog_->push_back(batch);
    return;
  }
  if (rows_ >= max_rows_ || builder_.draft().bytes() >= kMaxRecordedBytes) {
    builder_.warn("The recording became full, and its end is missing. See --max-samples.");
    builder_.lose(loss::kRecordingFull, batch->sample_rows());
    return;
  }
  copy_into(builder_, *batch, {.window = range_});
  // A source that fails as it hands over its last samples does so after the end.
  if (batch->losses.contains(loss::kSourceFailed)) {
    for (const Marker& marker : batch->markers) {
      if (marker.thread || marker.time.start < range_.end) continue;
      builder_.add_marker({marker.name, marker.track, {range_.end, range_.end}});
    }
  }
  std::size_t rows = builder_.draft().sample_rows() + builder_.draft().markers.size();
  for (const Thread& thread : builder_.draft().threads) rows += thread.waits.size();
  rows_ = rows;
}

Sampler::Sampler(std::unique_ptr<Source> source)
    : source_(std::move(source)), worker_([this](const std::stop_token& stop) { work(stop); }) {}

void Sampler::keep(Duration length, Duration interval) {
  const Lock lock(mutex_);
  history_.emplace(length);
  interval_ = interval;
  request();
}

std::uint64_t Sampler::request() {
  changed_.notify_all();
  return ++requested_;
}

bool Sampler::await(Lock& lock, std::uint64_t request, Timestamp deadline) {
  return changed_.wait_for(lock, deadline - monotonic_now(), [&] { return served_ >= request; });
}

bool Sampler::wanted() const { return history_ || std::ranges::any_of(windows_, &Window::open_); }

void Sampler::work(const std::stop_token& stop) {
  Lock lock(mutex_);
  const auto asked = [this] { return served_ < requested_; };
  Duration pause{};
  while (true) {
    changed_.wait_for(lock, stop, pause, asked);
    if (stop.stop_requested()) break;
    if (asked()) {
      serve_requests(lock);
    } else if (sampling_) {
      share(call(lock, [this](ProfileBuilder& batch) { source_->poll(batch); }));
    } else {
      call(lock, [this](ProfileBuilder&) { source_->stand_by(); });
    }
    pause = sampling_ ? source_->poll_every() : kStandByEvery;
  }
  if (sampling_) call(lock, [this](ProfileBuilder& batch) { source_->stop(batch); });
}

void Sampler::serve_requests(Lock& lock) {
  const std::uint64_t requested = requested_;
  const bool flush = std::exchange(flush_asked_, false);
  if (!sampling_) {
    if (wanted()) start(lock);
  } else if (!wanted()) {
    sampling_ = false;
    const SharedProfile last = call(lock, [this](ProfileBuilder& batch) { source_->stop(batch); });
    for (Window* window : windows_) {
      if (window->request_ <= requested) window->add(last);
    }
  } else if (flush) {
    share(call(lock, [this](ProfileBuilder& batch) { source_->flush(batch); }));
  }
  served_ = requested;
  changed_.notify_all();
}

void Sampler::start(Lock& lock) {
  std::optional<std::string> failure;
  call(lock, [&, interval = interval_](ProfileBuilder&) {
    try {
      source_->start(interval);
    } catch (const std::exception& error) {
      failure = error.what();
    }
  });
  sampling_ = !failure;
  sampling_since_ = monotonic_now();
  if (sampling_) return;
  for (Window* window : windows_) {
    window->failure_ = failure;
    window->open_ = false;
  }
}

SharedProfile Sampler::call(Lock& lock, const std::function<void(ProfileBuilder&)>& step) {
  lock.unlock();
  ProfileBuilder builder(Clock::monotonic);
  try {
    step(builder);
  } catch (const std::exception& error) {
    note_failure(builder, *source_, error.what(), monotonic_now());
  }
  SharedProfile batch = std::make_shared<const Profile>(builder.draft());
  lock.lock();
  return batch;
}

void Sampler::share(const SharedProfile& batch) {
  if (holds_nothing(*batch)) return;
  for (Window* window : windows_) {
    if (!window->failure_) window->add(batch);
  }
  if (history_) history_->add(batch, monotonic_now());
}

}  // namespace stackwire
