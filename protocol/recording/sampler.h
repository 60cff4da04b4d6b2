#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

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

/// Shares one source among any number of recordings. The source runs only while a window is open or
/// its past is kept, at the interval that was asked for first. It runs on a thread of its own, so
/// sources start and stop side by side, and one that hangs holds up no other.
class Sampler {
 public:
  /// A stretch of the source's samples. Its steps are taken in the order below, and those that wait
  /// are apart from those that ask, so that a caller can ask all its sources first.
  class Window {
   public:
    /// Asks the source to start.
    Window(std::shared_ptr<Sampler> sampler, Duration interval,
           std::size_t max_rows = kMaxRecordedRows);
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;
    /// Ends the sampling of a window that was not taken, and waits for that.
    ~Window();

    /// Returns the reason if the source has failed to start.
    std::optional<std::string> await_start(Timestamp deadline);
    /// The window starts at `now`, less the time that is kept.
    void begin(Timestamp now);
    /// Asks the source for its last samples.
    void end(Timestamp now);
    /// Waits for them.
    Profile take(Timestamp deadline);

    /// Does not block.
    [[nodiscard]] std::size_t rows() const { return rows_; }

   private:
    friend Sampler;
    void add(const SharedProfile& batch);
    bool leave(Timestamp deadline);

    std::shared_ptr<Sampler> sampler_;
    std::size_t max_rows_;
    ProfileBuilder builder_{Clock::monotonic};
    TimeRange range_{Timestamp{}, Timestamp(kMaxTime)};
    /// What came before `begin`.
    std::optional<std::vector<SharedProfile>> backlog_{std::in_place};
    /// The number of the request that it waits for.
    std::uint64_t request_ = 0;
    bool open_ = true;
    std::optional<std::string> failure_;
    std::atomic<std::size_t> rows_ = 0;
  };

  explicit Sampler(std::unique_ptr<Source> source);

  /// From now on the source samples all the time, and windows start `length` in the past.
  void keep(Duration length, Duration interval);

  [[nodiscard]] const Source& source() const { return *source_; }

 private:
  using Lock = std::unique_lock<std::mutex>;

  std::uint64_t request();
  bool await(Lock& lock, std::uint64_t request, Timestamp deadline);
  [[nodiscard]] bool wanted() const;

  // These run on the worker, and release the lock while the source has the turn.
  void work(const std::stop_token& stop);
  void serve_requests(Lock& lock);
  void start(Lock& lock);
  SharedProfile call(Lock& lock, const std::function<void(ProfileBuilder&)>& step);
  void share(const SharedProfile& batch);

  std::unique_ptr<Source> source_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<Window*> windows_;
  std::optional<History> history_;
  Duration interval_{};
  /// False from the moment that a stop is decided.
  bool sampling_ = false;
  Timestamp sampling_since_;
  bool flush_asked_ = false;
  std::uint64_t requested_ = 0;
  std::uint64_t served_ = 0;
  std::jthread worker_;
};

}  // namespace stackwire
