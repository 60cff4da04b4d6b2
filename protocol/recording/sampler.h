#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <thread>

#include "profile/base/mutex.h"
#include "protocol/recording/deferred_work.h"
#include "protocol/recording/history.h"
#include "protocol/recording/source.h"

namespace stackwire {

/// Unless told otherwise, a recording keeps this many samples and waits from each source, and
/// counts the rest as lost.
inline constexpr std::size_t kMaxRecordedRows = 40'000'000;
/// A recording begins without a source that takes longer to start. The source joins when it can.
inline constexpr Duration kStartTimeout = std::chrono::seconds(5);
/// A recording ends with what a source has delivered by then.
inline constexpr Duration kStopTimeout = std::chrono::seconds(30);

/// What a recording is made for.
enum class Purpose : std::uint8_t {
  /// It holds whatever its sources sample.
  any,
  /// It also has sources that sample no memory add `resident_growth`, if they can.
  memory,
  /// It holds only blocks and resident growth, and all of them since the source began to run
  /// without pause. The times of those that were released before the kept past are not true.
  memory_totals,
};

/// Shares one source among any number of recordings. The source runs only while a window is open or
/// its past is kept, at the interval that was asked for first. It runs on a thread of its own, so
/// sources start and stop side by side, and one that hangs holds up no other.
class Sampler {
  struct WindowState;

 public:
  /// The source's samples between two instants. Call its methods in the order below. None waits for
  /// the source: the caller does that, for all its sources together, through a `SourceWait`.
  class Window {
   public:
    /// Asks the source to start. `started` is told when it has, or has failed to.
    Window(std::shared_ptr<Sampler> sampler, AskedInterval interval, const SourceWait& started,
           std::size_t max_rows = kMaxRecordedRows, Purpose purpose = Purpose::any);
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;
    /// If no other window needs the source, asks it to stop.
    ~Window();

    /// The reason, if the source has failed to start.
    [[nodiscard]] std::optional<std::string> failure() const;
    /// `now`, unless the past is kept and the program has gone, whose past then stands still at the
    /// time that this gives. Nothing if the program has never been there.
    [[nodiscard]] std::optional<Timestamp> kept_until(Timestamp now) const;
    /// The window starts at `now`, or earlier by as much of the past as is kept.
    void begin(Timestamp now);
    /// Copies the kept past in, which takes long if there is much of it.
    void catch_up();
    /// Asks the source for what it has sampled. `delivered` is told when that has come.
    void flush(const SourceWait& delivered);
    /// Asks the source for its last samples. `delivered` is told when they have come.
    void end(Timestamp now, const SourceWait& delivered);
    /// The samples that have come. If the last ones have not, the profile has a loss that says so.
    Profile take();

    /// A copy of what has come so far. Any thread may ask, between `begin` and `take`.
    [[nodiscard]] Profile so_far() const;
    /// How many samples its source has taken so far.
    [[nodiscard]] std::size_t samples() const;
    /// How many samples, waits and markers it holds, and in how much memory. Any thread may ask.
    [[nodiscard]] std::size_t rows() const;
    [[nodiscard]] std::size_t bytes() const;

   private:
    std::shared_ptr<Sampler> sampler_;
    std::shared_ptr<WindowState> state_;
  };

  /// Each start of the source asks for `metrics`.
  explicit Sampler(std::unique_ptr<Source> source, std::vector<std::string> metrics = {});

  /// From now on the source samples all the time, and windows start `length` in the past. They
  /// also get the blocks that are held from before then.
  void keep(Duration length, AskedInterval interval);

  /// Asks a source that can to restart its program. A window that is opened next waits for that,
  /// and open windows go on with the new program, which is held until `release` is called.
  void restart();
  void release();

  /// `observer` is shown each batch, on the source's thread and under a lock, so it must be quick.
  /// Once this returns, the earlier observer is not called again.
  void observe(std::function<void(const SharedBatch&)> observer);

  [[nodiscard]] const Source& source() const { return *source_; }
  /// The estimated size of the heap, as of the latest batch.
  [[nodiscard]] std::int64_t held_bytes() const { return held_bytes_; }

 private:
  /// Wakes the source's thread, and returns the number that `served_` will reach when it has acted.
  std::uint64_t request() STACKWIRE_REQUIRES(mutex_);
  [[nodiscard]] bool wanted() const STACKWIRE_REQUIRES(mutex_);
  [[nodiscard]] bool wants_growth() const STACKWIRE_REQUIRES(mutex_);
  /// The caller holds the window's `copying`.
  void copy_queued(WindowState& window) STACKWIRE_EXCLUDES(mutex_);

  // These run on the source's thread. They release the lock while they call the source or copy.
  void work(const std::stop_token& stop) STACKWIRE_EXCLUDES(mutex_);
  void take_turn() STACKWIRE_REQUIRES(mutex_);
  void serve_requests() STACKWIRE_REQUIRES(mutex_);
  void start() STACKWIRE_REQUIRES(mutex_);
  /// Stops the source for a start that follows at once, so that open windows go on.
  void interrupt() STACKWIRE_REQUIRES(mutex_);
  void end_heap() STACKWIRE_REQUIRES(mutex_);
  void fold_heap() STACKWIRE_REQUIRES(mutex_);
  SharedBatch call(const std::function<void(ProfileBuilder&)>& step) STACKWIRE_REQUIRES(mutex_);
  void share(const SharedBatch& batch) STACKWIRE_REQUIRES(mutex_);
  void note_absence(const Batch& polled) STACKWIRE_REQUIRES(mutex_);
  void copy_into_open_windows() STACKWIRE_REQUIRES(mutex_);

  std::unique_ptr<Source> source_;
  const std::vector<std::string> metrics_;
  /// It is never held while a source is called or samples are copied.
  Mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<std::shared_ptr<WindowState>> windows_ STACKWIRE_GUARDED_BY(mutex_);
  std::optional<History> history_ STACKWIRE_GUARDED_BY(mutex_);
  std::function<void(const SharedBatch&)> observer_ STACKWIRE_GUARDED_BY(mutex_);
  AskedInterval interval_ STACKWIRE_GUARDED_BY(mutex_){};
  /// Turns false before the source is stopped, so that a window opened meanwhile asks for a start.
  bool sampling_ STACKWIRE_GUARDED_BY(mutex_) = false;
  /// Whether the source's present run was asked for `resident_growth`.
  bool samples_growth_ STACKWIRE_GUARDED_BY(mutex_) = false;
  std::atomic<std::int64_t> held_bytes_ = 0;
  Timestamp sampling_since_ STACKWIRE_GUARDED_BY(mutex_);
  /// With a kept past: since when the program has been away, and its source has brought no samples.
  std::optional<Timestamp> away_since_ STACKWIRE_GUARDED_BY(mutex_);
  bool has_sampled_ STACKWIRE_GUARDED_BY(mutex_) = false;
  bool flush_asked_ STACKWIRE_GUARDED_BY(mutex_) = false;
  bool restart_asked_ STACKWIRE_GUARDED_BY(mutex_) = false;
  bool release_asked_ STACKWIRE_GUARDED_BY(mutex_) = false;
  std::uint64_t requested_ STACKWIRE_GUARDED_BY(mutex_) = 0;
  std::uint64_t served_ STACKWIRE_GUARDED_BY(mutex_) = 0;
  std::jthread worker_;
};

}  // namespace stackwire
