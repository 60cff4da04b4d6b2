#include "protocol/recording/sampler.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "profile/base/check.h"
#include "profile/base/error.h"
#include "profile/base/mutex.h"
#include "profile/model/copy.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kRecordingFull{"recording_full",
                                        "The recording became full, and its end is missing."};
constexpr DiagnosticKind kSourceFailed{"source_failed", "{}: {}"};
constexpr DiagnosticKind kSourceNotStarted{"source_not_started", "{}"};

/// A limit on rows does not bound the memory of a source that keeps bringing new frames and stacks.
constexpr std::size_t kMaxRecordedBytes = std::size_t{2} << 30;
constexpr Duration kStandByEvery = std::chrono::milliseconds(250);

void note_failure(ProfileBuilder& builder, const Source& source, std::string_view cause,
                  Timestamp time) {
  const std::string title = source.info().title;
  const Diagnostic failure = kSourceFailed(title, cause);
  builder.lose(loss::kSourceFailed);
  builder.warn(failure);
  builder.add_marker({failure.text, title, {time, time}});
}

bool holds_nothing(const Batch& batch) {
  return batch.threads.empty() && batch.markers.empty() && batch.losses.empty() &&
         batch.diagnostics.empty() && batch.counters.empty();
}

}  // namespace

/// The part of a window that the source's thread writes to.
struct Sampler::WindowState {
  explicit WindowState(std::size_t row_limit) : max_rows(row_limit) {}

  void enqueue(const SharedBatch& batch, std::size_t batch_bytes) {
    queued.push_back(batch);
    queued_bytes += batch_bytes;
  }

  void await(std::uint64_t number, const SourceWait& wait) {
    request = number;
    wait.expect_answer();
    waiting = wait;
  }

  void copy(const Batch& batch, TimeRange within) STACKWIRE_REQUIRES(copying) {
    if (is_broken) return;
    if (rows >= max_rows || copied_bytes >= kMaxRecordedBytes) {
      builder.warn(kRecordingFull());
      builder.lose(loss::kRecordingFull, batch.sample_rows());
      return;
    }
    // If copying throws, the builder's indexes may be half updated, and nothing more may be added.
    is_broken = true;
    copy_into(builder, batch, {.window = within});
    is_broken = false;
    // The marker of a failure at Stop is later than the window, so it is moved to the window's end.
    if (batch.losses.contains(loss::kSourceFailed)) {
      for (const Marker& marker : batch.markers) {
        if (marker.thread || marker.time.start < within.end) continue;
        builder.add_marker({marker.name, marker.track, {within.end, within.end}});
      }
    }
    std::size_t count = builder.draft().sample_rows() + builder.draft().markers.size();
    for (const Thread& thread : builder.draft().threads) count += thread.waits.size();
    rows = count;
    copied_bytes = builder.draft().bytes();
    count_new_samples(builder.draft());
  }

  /// Rows such as `(kernel)` stand for no sample, so the weights are added up.
  void count_new_samples(const Batch& draft) STACKWIRE_REQUIRES(copying) {
    if (draft.metrics.empty()) return;
    const MetricId metric = draft.default_metric();
    counted_rows.resize(draft.threads.size());
    for (std::size_t thread = 0; thread < counted_rows.size(); ++thread) {
      const Samples& stream = draft.threads[thread].samples(metric);
      for (std::size_t& row = counted_rows[thread]; row < stream.size(); ++row)
        samples += stream[row].weight;
    }
  }

  // The sampler's mutex guards these, which an annotation cannot name from here.
  TimeRange range{Timestamp{}, Timestamp(kMaxTime)};
  bool begun = false;
  bool open = true;
  /// Batches that are not copied into `builder` yet.
  std::vector<SharedBatch> queued;
  /// The number of its latest request to the source's thread, and whom to tell when that is served.
  std::uint64_t request = 0;
  std::optional<SourceWait> waiting;
  std::optional<std::string> failure;

  /// It is taken before the sampler's mutex.
  Mutex copying;
  ProfileBuilder builder STACKWIRE_GUARDED_BY(copying){Clock::monotonic};
  const std::size_t max_rows;
  bool is_broken STACKWIRE_GUARDED_BY(copying) = false;
  /// Whether `builder` has been handed over.
  bool is_taken STACKWIRE_GUARDED_BY(copying) = false;
  /// By thread.
  std::vector<std::size_t> counted_rows STACKWIRE_GUARDED_BY(copying);

  std::atomic<bool> lost_batch = false;
  std::atomic<std::size_t> rows = 0;
  std::atomic<std::size_t> samples = 0;
  std::atomic<std::size_t> copied_bytes = 0;
  std::atomic<std::size_t> queued_bytes = 0;
};

void Sampler::copy_queued(WindowState& window) STACKWIRE_REQUIRES(window.copying) {
  MutexLock lock(mutex_);
  const std::vector<SharedBatch> batches = std::exchange(window.queued, {});
  const std::size_t bytes = window.queued_bytes;
  const TimeRange range = window.range;
  lock.unlock();
  for (const SharedBatch& batch : batches) window.copy(*batch, range);
  STACKWIRE_ASSERT(bytes <= window.queued_bytes);
  window.queued_bytes -= bytes;
}

Sampler::Window::Window(std::shared_ptr<Sampler> sampler, AskedInterval interval,
                        const SourceWait& started, std::size_t max_rows)
    : sampler_(std::move(sampler)), state_(std::make_shared<WindowState>(max_rows)) {
  const MutexLock lock(sampler_->mutex_);
  if (!sampler_->wanted()) sampler_->interval_ = interval;
  if (sampler_->history_) {
    state_->queued = sampler_->history_->batches(sampler_->away_since_.value_or(monotonic_now()));
    state_->queued_bytes = sampler_->history_->bytes();
  }
  if (!sampler_->sampling_ || sampler_->restart_asked_) state_->await(sampler_->request(), started);
  sampler_->windows_.push_back(state_);
}

Sampler::Window::~Window() {
  const MutexLock lock(sampler_->mutex_);
  std::erase(sampler_->windows_, state_);
  if (state_->open && !sampler_->wanted()) sampler_->request();
}

std::optional<std::string> Sampler::Window::failure() const {
  const MutexLock lock(sampler_->mutex_);
  return state_->failure;
}

std::optional<Timestamp> Sampler::Window::kept_until(Timestamp now) const {
  const MutexLock lock(sampler_->mutex_);
  if (!sampler_->away_since_) return now;
  if (!sampler_->has_sampled_) return std::nullopt;
  // A program that has come back may have samples that the source has not handed over yet.
  const Source& source = sampler_->source();
  return source.ended() || source.presence() != Presence::attached ? sampler_->away_since_ : now;
}

void Sampler::Window::begin(Timestamp now) {
  const MutexLock lock(sampler_->mutex_);
  state_->begun = true;
  state_->range.start = now;
  if (sampler_->history_ && sampler_->sampling_) {
    state_->range.start =
        std::max(now - sampler_->history_->length(), std::min(sampler_->sampling_since_, now));
  }
}

void Sampler::Window::catch_up() {
  const MutexLock copying(state_->copying);
  sampler_->copy_queued(*state_);
}

void Sampler::Window::end(Timestamp now, const SourceWait& delivered) {
  const MutexLock lock(sampler_->mutex_);
  state_->range.end = std::max(now, state_->range.start);
  if (!std::exchange(state_->open, false)) return;
  sampler_->flush_asked_ = true;
  state_->await(sampler_->request(), delivered);
}

Profile Sampler::Window::take() {
  WindowState& state = *state_;
  MutexLock lock(sampler_->mutex_);
  const bool served = sampler_->served_ >= state.request;
  std::erase(sampler_->windows_, state_);
  lock.unlock();

  const MutexLock copying(state.copying);
  STACKWIRE_ASSERT(!state.is_taken);
  sampler_->copy_queued(state);
  const Source& source = sampler_->source();
  ProfileBuilder& builder = state.builder;
  if (!served) {
    note_failure(builder, source, "its last samples did not come in time", state.range.end);
  }
  if (state.lost_batch) {
    note_failure(builder, source, "some samples were lost, as memory ran out", state.range.end);
  }
  if (state.failure) {
    builder.lose(loss::kSourceFailed);
    builder.warn(kSourceNotStarted(*state.failure));
    builder.add_marker({*state.failure, source.info().title, state.range});
  }
  builder.set_format(source.info().runtime);
  builder.cover(state.range);
  state.is_taken = true;
  return std::move(builder).finish();
}

Profile Sampler::Window::so_far() const {
  // The source's thread waits for the lock, so only the plain copy is made under it.
  MutexLock copying(state_->copying);
  const Batch draft = state_->is_taken || state_->is_broken ? Batch() : state_->builder.draft();
  copying.unlock();

  ProfileBuilder builder(Clock::monotonic);
  copy_into(builder, draft);
  builder.set_format(sampler_->source().info().runtime);
  MutexLock lock(sampler_->mutex_);
  builder.cover({state_->range.start, std::min(state_->range.end, monotonic_now())});
  lock.unlock();
  return std::move(builder).finish();
}

std::size_t Sampler::Window::samples() const { return state_->samples; }

std::size_t Sampler::Window::rows() const { return state_->rows; }

std::size_t Sampler::Window::bytes() const { return state_->copied_bytes + state_->queued_bytes; }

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
      // `call` deals with what the source throws, so memory ran out while a batch was passed on.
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
}

void Sampler::serve_requests() {
  const std::uint64_t requested = requested_;
  const bool flush = std::exchange(flush_asked_, false);
  const bool release = std::exchange(release_asked_, false);
  if (std::exchange(restart_asked_, false)) {
    if (std::exchange(sampling_, false))
      share(call([this](ProfileBuilder& batch) { source_->stop(batch); }));
    share(call([this](ProfileBuilder&) { source_->restart(); }));
  }
  if (!sampling_) {
    if (wanted()) start();
  } else if (!wanted()) {
    sampling_ = false;
    const SharedBatch last = call([this](ProfileBuilder& batch) { source_->stop(batch); });
    const std::size_t bytes = last->bytes();
    for (const auto& window : windows_) {
      // A window that was opened during the stop belongs to the source's next run.
      if (window->request <= requested) window->enqueue(last, bytes);
    }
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
  call([&, interval = interval_](ProfileBuilder&) {
    try {
      source_->start({interval, metrics_});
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
  for (const auto& window : windows_) {
    if (!window->failure) window->enqueue(batch, bytes);
  }
  if (history_) history_->add(batch, away_since_.value_or(monotonic_now()));
}

/// The last seconds of a program are wanted most after it has died, so they must not age.
void Sampler::note_absence(const Batch& polled) {
  if (!history_) return;
  has_sampled_ = has_sampled_ || !polled.is_empty();
  const bool is_away =
      polled.is_empty() && (source_->ended() || source_->presence() != Presence::attached);
  away_since_ = is_away ? std::optional(away_since_.value_or(monotonic_now())) : std::nullopt;
}

/// Copying merges the batches' tables, which keeps a recording small and leaves little for Stop.
void Sampler::copy_into_open_windows() {
  std::vector<std::shared_ptr<WindowState>> behind;
  for (const auto& window : windows_) {
    if (window->begun && window->open && !window->queued.empty()) behind.push_back(window);
  }
  const MutexUnlock unlocked(mutex_);
  for (const auto& window : std::exchange(behind, {})) {
    // If its owner is copying, the new batches stay queued until the next round.
    if (!window->copying.try_lock()) continue;
    const MutexLock copying(window->copying, std::adopt_lock);
    copy_queued(*window);
  }
}

}  // namespace stackwire
