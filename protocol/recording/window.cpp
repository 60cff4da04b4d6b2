#include <algorithm>
#include <utility>

#include "profile/base/check.h"
#include "profile/model/copy.h"
#include "protocol/recording/window_state.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kRecordingFull{
    "recording_full", "The recording reached its size limit, so its end is missing."};
constexpr DiagnosticKind kSourceFailed{"source_failed", "{}: {}"};
constexpr DiagnosticKind kSourceNotStarted{"source_not_started", "{}"};

/// A limit on rows does not bound the memory of a source that keeps bringing new frames and stacks.
constexpr std::size_t kMaxRecordedBytes = std::size_t{2} << 30;

/// Counts sample rows, without blocks, whose number does not grow with a recording's length.
std::size_t rows_of_streams(const Batch& batch) {
  std::size_t rows = batch.sample_rows();
  for (const Thread& thread : batch.threads) rows -= thread.blocks.size();
  return rows;
}

}  // namespace

void note_failure(ProfileBuilder& builder, const Source& source, std::string_view cause,
                  Timestamp time) {
  const std::string title = source.info().title;
  const Diagnostic failure = kSourceFailed(title, cause);
  builder.lose(loss::kSourceFailed);
  builder.warn(failure);
  builder.add_marker({failure.text, title, {time, time}});
}

void Sampler::WindowState::copy(const Batch& batch, TimeRange within) {
  if (is_broken) return;
  if (copied_bytes >= kMaxRecordedBytes)
    last_allocation = std::min(last_allocation, monotonic_now());
  // If copying throws, the builder's indexes may be half updated, and nothing more may be added.
  is_broken = true;
  if (rows < max_rows && last_allocation == kAllTime.end) {
    copy_rows(batch, within);
  } else {
    builder.warn(kRecordingFull());
    builder.lose(loss::kRecordingFull, rows_of_streams(batch));
    // Without its release, a block that the recording has would look like a leak.
    copy_blocks(builder, batch, within, last_allocation);
  }
  is_broken = false;
  copied_bytes = builder.draft().bytes();
}

void Sampler::WindowState::copy_rows(const Batch& batch, TimeRange within) {
  copy_into(builder, batch, {.window = within});
  // The marker of a failure at Stop is later than the window, so it is moved to the window's end.
  if (batch.losses.contains(loss::kSourceFailed)) {
    for (const Marker& marker : batch.markers) {
      if (marker.thread || marker.time.start < within.end) continue;
      builder.add_marker({marker.name, marker.track, {within.end, within.end}});
    }
  }
  std::size_t count = rows_of_streams(builder.draft()) + builder.draft().markers.size();
  for (const Thread& thread : builder.draft().threads) count += thread.waits.size();
  rows = count;
  count_new_samples(builder.draft());
}

/// Sums the counts instead of counting rows, because rows such as `(kernel)` are not samples.
void Sampler::WindowState::count_new_samples(const Batch& draft) {
  if (draft.metrics.empty()) return;
  const MetricId metric = draft.default_metric();
  counted_rows.resize(draft.threads.size());
  for (std::size_t thread = 0; thread < counted_rows.size(); ++thread) {
    const Samples& stream = draft.threads[thread].samples(metric);
    for (std::size_t& row = counted_rows[thread]; row < stream.size(); ++row)
      samples += stream[row].count;
  }
}

void Sampler::copy_queued(WindowState& window) STACKWIRE_REQUIRES(window.copying) {
  MutexLock lock(mutex_);
  std::vector<SharedBatch> memory = std::exchange(window.earlier, {});
  std::vector<SharedBatch> batches = std::exchange(window.queued, {});
  const std::size_t bytes = window.queued_bytes;
  TimeRange range = window.range;
  lock.unlock();
  if (window.purpose == Purpose::memory_totals) {
    range.start = kAllTime.start;
    std::ranges::move(std::exchange(batches, {}), std::back_inserter(memory));
  }
  if (!memory.empty()) window.copy(joined_memory(memory, range), range);
  for (const SharedBatch& batch : batches) window.copy(*batch, range);
  STACKWIRE_ASSERT(bytes <= window.queued_bytes);
  window.queued_bytes -= bytes;
}

Sampler::Window::Window(std::shared_ptr<Sampler> sampler, AskedInterval interval,
                        const SourceWait& started, std::size_t max_rows, Purpose purpose)
    : sampler_(std::move(sampler)), state_(std::make_shared<WindowState>(max_rows, purpose)) {
  const MutexLock lock(sampler_->mutex_);
  if (!sampler_->wanted()) sampler_->interval_ = interval;
  if (sampler_->history_) {
    const Timestamp now = sampler_->away_since_.value_or(monotonic_now());
    const HeapSummary heap = sampler_->history_->heap_before(now);
    state_->earlier = heap.batches(purpose == Purpose::memory_totals);
    state_->queued = sampler_->history_->batches(now);
    state_->queued_bytes = sampler_->history_->bytes() + heap.bytes();
  }
  sampler_->windows_.push_back(state_);
  if (!sampler_->sampling_ || sampler_->restart_asked_ ||
      (sampler_->wants_growth() && !sampler_->samples_growth_))
    state_->await(sampler_->request(), started);
}

Sampler::Window::~Window() {
  const MutexLock lock(sampler_->mutex_);
  std::erase(sampler_->windows_, state_);
  if (state_->open && (!sampler_->wanted() || sampler_->samples_growth_)) sampler_->request();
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

void Sampler::Window::flush(const SourceWait& delivered) {
  const MutexLock lock(sampler_->mutex_);
  if (!state_->open || state_->waiting) return;
  sampler_->flush_asked_ = true;
  state_->await(sampler_->request(), delivered);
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
    note_failure(builder, source, "its last samples did not arrive in time", state.range.end);
  }
  if (state.lost_batch) {
    note_failure(builder, source, "some samples were lost because stackwire ran out of memory",
                 state.range.end);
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
  if (!state_->is_taken) sampler_->copy_queued(*state_);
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

}  // namespace stackwire
