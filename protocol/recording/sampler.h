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
  /// The recording holds whatever its sources sample.
  any,
  /// Like `any`, but sources that sample no allocations are asked for `resident_growth`.
  memory,
  /// The recording holds only blocks and resident growth, since the source last started. Blocks
  /// that were released before the history begins do not have their real times.
  memory_totals,
};

/// Shares one source among any number of recordings. The source runs only while a window is open or
/// a history is kept, at the interval that was requested first. Each source has its own thread, so
/// sources start and stop in parallel, and one that hangs does not block the others.
class Sampler {
  struct WindowState;

 public:
  /// The source's samples between two instants. Call its methods in the order below. None waits for
  /// the source: the caller does that, for all its sources together, through a `SourceWait`.
  class Window {
   public:
    /// Asks the source to start. `started` is notified when it has started or failed.
    Window(std::shared_ptr<Sampler> sampler, AskedInterval interval, const SourceWait& started,
           std::size_t max_rows = kMaxRecordedRows, Purpose purpose = Purpose::any);
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;
    /// If no other window needs the source, asks it to stop.
    ~Window();

    /// The reason, if the source has failed to start.
    [[nodiscard]] std::optional<std::string> failure() const;
    /// The end of the history: `now`, or the time at which the program went away. Returns nothing
    /// if the program was never reached.
    [[nodiscard]] std::optional<Timestamp> kept_until(Timestamp now) const;
    /// Starts the window at `now`, minus the length of the history.
    void begin(Timestamp now);
    /// Copies the history into the window, which is slow if the history is long.
    void catch_up();
    /// Asks the source for its samples so far. `delivered` is notified when they arrive.
    void flush(const SourceWait& delivered);
    /// Asks the source for its last samples. `delivered` is notified when they arrive.
    void end(Timestamp now, const SourceWait& delivered);
    /// Returns the samples received. If the last ones have not arrived, the profile records a loss.
    Profile take();

    /// A copy of the samples so far. Any thread may call this between `begin` and `take`.
    [[nodiscard]] Profile so_far() const;
    /// How many samples its source has taken so far.
    [[nodiscard]] std::size_t samples() const;
    /// The number of samples, waits and markers in the window, and their memory. Thread-safe.
    [[nodiscard]] std::size_t rows() const;
    [[nodiscard]] std::size_t bytes() const;

   private:
    std::shared_ptr<Sampler> sampler_;
    std::shared_ptr<WindowState> state_;
  };

  /// Each start of the source asks for `metrics`.
  explicit Sampler(std::unique_ptr<Source> source, std::vector<std::string> metrics = {});

  /// Makes the source sample continuously. Windows then start `length` in the past, and also get
  /// older blocks that are still live.
  void keep(Duration length, AskedInterval interval);

  /// Asks the source to restart its program. The next window to open waits for the restart, and
  /// open windows continue with the new program. That program is paused until `release` is called.
  void restart();
  void release();

  /// Calls `observer` with each batch, on the source's thread and under a lock, so it must be
  /// quick. Once this returns, the previous observer is not called again.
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

  // The methods below run on the source's thread. They release the lock while they call the source
  // or copy samples.
  void work(const std::stop_token& stop) STACKWIRE_EXCLUDES(mutex_);
  void take_turn() STACKWIRE_REQUIRES(mutex_);
  void serve_requests() STACKWIRE_REQUIRES(mutex_);
  void start() STACKWIRE_REQUIRES(mutex_);
  /// Stops the source just before it is started again, without ending the open windows.
  void interrupt() STACKWIRE_REQUIRES(mutex_);
  void end_heap() STACKWIRE_REQUIRES(mutex_);
  void fold_heap() STACKWIRE_REQUIRES(mutex_);
  SharedBatch call(const std::function<void(ProfileBuilder&)>& step) STACKWIRE_REQUIRES(mutex_);
  void share(const SharedBatch& batch) STACKWIRE_REQUIRES(mutex_);
  void note_absence(const Batch& polled) STACKWIRE_REQUIRES(mutex_);
  void copy_into_open_windows() STACKWIRE_REQUIRES(mutex_);

  std::unique_ptr<Source> source_;
  const std::vector<std::string> metrics_;
  /// Never held while a source is called or samples are copied.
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
  /// If a history is kept, the time since which the program has been gone and no samples have
  /// arrived.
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
