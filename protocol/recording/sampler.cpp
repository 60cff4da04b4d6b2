#include "protocol/recording/sampler.h"

#include <algorithm>
#include <utility>

#include "profile/base/check.h"
#include "profile/base/error.h"
#include "profile/base/mutex.h"
#include "protocol/recording/window_state.h"

namespace stackwire {
namespace {

constexpr Duration kStandByEvery = std::chrono::milliseconds(250);

bool holds_nothing(const Batch& batch) {
  return batch.threads.empty() && batch.markers.empty() && batch.losses.empty() &&
         batch.diagnostics.empty() && batch.counters.empty();
}

std::int64_t change_of_heap(const Batch& batch) {
  std::int64_t bytes = 0;
  for (const Thread& thread : batch.threads) {
    for (const Block& block : thread.blocks) {
      if (block.kind == BlockKind::heap && block.released == kStillHeld) bytes += block.bytes;
    }
  }
  return bytes;
}

}  // namespace

Sampler::Sampler(std::unique_ptr<Source> source, std::vector<std::string> metrics)
    : source_(std::move(source)),
      metrics_(std::move(metrics)),
      worker_([this](const std::stop_token& stop) { work(stop); }) {}

void Sampler::keep(Duration length, AskedInterval interval) {
  const MutexLock lock(mutex_);
  history_.emplace(length);
  interval_ = interval;
  request();
}

void Sampler::restart() {
  const MutexLock lock(mutex_);
  restart_asked_ = true;
  request();
}

void Sampler::release() {
  const MutexLock lock(mutex_);
  release_asked_ = true;
  request();
}

void Sampler::observe(std::function<void(const SharedBatch&)> observer) {
  const MutexLock lock(mutex_);
  observer_ = std::move(observer);
}

std::uint64_t Sampler::request() {
  changed_.notify_all();
  return ++requested_;
}

bool Sampler::wanted() const {
  return history_ || std::ranges::any_of(windows_, &WindowState::open);
}

bool Sampler::wants_growth() const {
  const auto is_for_memory = [](const auto& window) {
    return window->open && window->purpose == Purpose::memory;
  };
  return std::ranges::any_of(windows_, is_for_memory) && source_->has_growth_on_request();
}

void Sampler::work(const std::stop_token& stop) {
  MutexLock lock(mutex_);
  const auto asked = [this]() STACKWIRE_REQUIRES(mutex_) { return served_ < requested_; };
  Duration pause{};
  while (true) {
    changed_.wait_for(lock, stop, pause, asked);
    if (stop.stop_requested()) break;
    pause = kStandByEvery;
    try {
      take_turn();
      if (sampling_) pause = source_->poll_every();
    } catch (...) {
      // `call` handles the source's own exceptions, so this one means that memory ran out while a
      // batch was being distributed.
      for (const auto& window : windows_) window->lost_batch = true;
      changed_.wait_for(lock, stop, kStandByEvery, [] { return false; });
    }
  }
  try {
    if (sampling_) call([this](ProfileBuilder& batch) { source_->stop(batch); });
  } catch (...) {  // NOLINT(bugprone-empty-catch): no window is left that could be told.
  }
}

void Sampler::take_turn() {
  if (served_ < requested_) {
    serve_requests();
  } else if (sampling_) {
    const SharedBatch polled = call([this](ProfileBuilder& batch) { source_->poll(batch); });
    note_absence(*polled);
    share(polled);
  } else {
    call([this](ProfileBuilder&) { source_->stand_by(); });
  }
  copy_into_open_windows();
  fold_heap();
}

void Sampler::serve_requests() {
  const std::uint64_t requested = requested_;
  const bool flush = std::exchange(flush_asked_, false);
  const bool release = std::exchange(release_asked_, false);
  if (std::exchange(restart_asked_, false)) {
    interrupt();
    end_heap();
    share(call([this](ProfileBuilder&) { source_->restart(); }));
  }
  // A restart leaves a short gap, so resident growth stays enabled while any window is open.
  const bool needs_other_metrics =
      samples_growth_ ? history_ && std::ranges::none_of(windows_, &WindowState::open)
                      : wants_growth();
  if (!sampling_) {
    if (wanted()) start();
  } else if (!wanted()) {
    sampling_ = false;
    const SharedBatch last = call([this](ProfileBuilder& batch) { source_->stop(batch); });
    const std::size_t bytes = last->bytes();
    held_bytes_ = 0;
    for (const auto& window : windows_) {
      // A window that was opened during the stop belongs to the source's next run.
      if (window->request <= requested) window->enqueue(last, bytes);
    }
  } else if (needs_other_metrics && !source_->ended()) {
    const Timestamp since = sampling_since_;
    interrupt();
    start();
    sampling_since_ = since;
  } else if (flush) {
    share(call([this](ProfileBuilder& batch) { source_->flush(batch); }));
  }
  if (release) share(call([this](ProfileBuilder&) { source_->release(); }));
  STACKWIRE_ASSERT(served_ < requested && requested <= requested_);
  served_ = requested;
  for (const auto& window : windows_) {
    if (!window->waiting || window->request > served_) continue;
    window->waiting->count_answer();
    window->waiting.reset();
  }
}

void Sampler::start() {
  STACKWIRE_ASSERT(!sampling_);
  std::optional<std::string> failure;
  SamplingRequest request{interval_, metrics_};
  samples_growth_ = wants_growth();
  if (samples_growth_) request.metrics.emplace_back(kResidentGrowthMetric);
  call([&](ProfileBuilder&) {
    try {
      source_->start(request);
    } catch (...) {
      failure = current_failure();
    }
  });
  sampling_ = !failure;
  sampling_since_ = monotonic_now();
  if (sampling_) away_since_.reset();
  if (sampling_) return;
  for (const auto& window : windows_) {
    window->failure = failure;
    window->open = false;
  }
}

void Sampler::interrupt() {
  if (std::exchange(sampling_, false))
    share(call([this](ProfileBuilder& batch) { source_->stop(batch); }));
}

/// Marks the remaining blocks as leaked. A stopped source does not see its program exit, and so
/// cannot do that itself.
void Sampler::end_heap() {
  if (!history_) return;
  const Timestamp now = monotonic_now();
  std::vector<SharedBatch> past = history_->heap_before(now).batches(false);
  std::ranges::move(history_->batches(now), std::back_inserter(past));
  SharedBatch releases;
  {
    const MutexUnlock unlocked(mutex_);
    releases = end_of_heap(past, now);
  }
  share(releases);
}

void Sampler::fold_heap() {
  if (!history_ || !history_->heap().is_worth_folding()) return;
  HeapSummary summary = history_->heap();
  {
    const MutexUnlock unlocked(mutex_);
    summary.fold();
  }
  history_->heap() = std::move(summary);
}

SharedBatch Sampler::call(const std::function<void(ProfileBuilder&)>& step) {
  SharedBatch batch;
  {
    const MutexUnlock unlocked(mutex_);
    ProfileBuilder builder(Clock::monotonic);
    try {
      step(builder);
    } catch (...) {
      note_failure(builder, *source_, current_failure(), monotonic_now());
    }
    batch = std::make_shared<const Batch>(std::move(builder).take_batch());
  }
  if (observer_ && !holds_nothing(*batch)) observer_(batch);
  return batch;
}

void Sampler::share(const SharedBatch& batch) {
  if (holds_nothing(*batch)) return;
  const std::size_t bytes = batch->bytes();
  held_bytes_ += change_of_heap(*batch);
  for (const auto& window : windows_) {
    if (!window->failure) window->enqueue(batch, bytes);
  }
  if (history_) history_->add(batch, away_since_.value_or(monotonic_now()));
}

/// Freezes the history while the program is gone, because its last seconds matter most after a
/// crash.
void Sampler::note_absence(const Batch& polled) {
  if (!history_) return;
  has_sampled_ = has_sampled_ || !polled.is_empty();
  const bool is_away =
      polled.is_empty() && (source_->ended() || source_->presence() != Presence::attached);
  away_since_ = is_away ? std::optional(away_since_.value_or(monotonic_now())) : std::nullopt;
}

/// Copying merges the batches' tables, which keeps a recording small and makes stopping fast.
void Sampler::copy_into_open_windows() {
  std::vector<std::shared_ptr<WindowState>> behind;
  for (const auto& window : windows_) {
    if (window->begun && window->open && !window->queued.empty()) behind.push_back(window);
  }
  const MutexUnlock unlocked(mutex_);
  for (const auto& window : std::exchange(behind, {})) {
    // If the window's owner is copying, the new batches stay queued until the next round.
    if (!window->copying.try_lock()) continue;
    const MutexLock copying(window->copying, std::adopt_lock);
    copy_queued(*window);
  }
}

}  // namespace stackwire
