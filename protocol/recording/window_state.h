#pragma once

#include "protocol/recording/sampler.h"

namespace stackwire {

/// Adds a loss, a warning and a marker that name the source and the cause.
void note_failure(ProfileBuilder& builder, const Source& source, std::string_view cause,
                  Timestamp time);

/// The part of a window that the source's thread writes to.
struct Sampler::WindowState {
  WindowState(std::size_t row_limit, Purpose made_for) : max_rows(row_limit), purpose(made_for) {}

  void enqueue(const SharedBatch& batch, std::size_t batch_bytes) {
    queued.push_back(batch);
    queued_bytes += batch_bytes;
  }

  void await(std::uint64_t number, const SourceWait& wait) {
    request = number;
    wait.expect_answer();
    waiting = wait;
  }

  void copy(const Batch& batch, TimeRange within) STACKWIRE_REQUIRES(copying);
  void copy_rows(const Batch& batch, TimeRange within) STACKWIRE_REQUIRES(copying);
  void count_new_samples(const Batch& draft) STACKWIRE_REQUIRES(copying);

  // The sampler's mutex guards the members below. An annotation cannot name that mutex from here.
  TimeRange range{Timestamp{}, Timestamp(kMaxTime)};
  bool begun = false;
  bool open = true;
  /// Batches from before the window, of which only the memory data is used. They precede `queued`.
  std::vector<SharedBatch> earlier;
  /// Batches that are not copied into `builder` yet.
  std::vector<SharedBatch> queued;
  /// The number of the window's latest request to the source's thread, and the wait to notify when
  /// it is served.
  std::uint64_t request = 0;
  std::optional<SourceWait> waiting;
  std::optional<std::string> failure;

  /// Lock order: this mutex is taken before the sampler's.
  Mutex copying;
  ProfileBuilder builder STACKWIRE_GUARDED_BY(copying){Clock::monotonic};
  const std::size_t max_rows;
  const Purpose purpose;
  /// The time at which the window reached its memory limit. After that, it accepts only releases of
  /// its existing blocks.
  Timestamp last_allocation STACKWIRE_GUARDED_BY(copying) = kAllTime.end;
  bool is_broken STACKWIRE_GUARDED_BY(copying) = false;
  /// Whether `builder` has been handed over.
  bool is_taken STACKWIRE_GUARDED_BY(copying) = false;
  /// The number of rows already counted, for each thread.
  std::vector<std::size_t> counted_rows STACKWIRE_GUARDED_BY(copying);

  std::atomic<bool> lost_batch = false;
  std::atomic<std::size_t> rows = 0;
  std::atomic<std::size_t> samples = 0;
  std::atomic<std::size_t> copied_bytes = 0;
  std::atomic<std::size_t> queued_bytes = 0;
};

}  // namespace stackwire
