#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "protocol/recording/source.h"

namespace stackwire {

/// A recording keeps this many samples and waits from each source, and counts the rest as lost.
inline constexpr std::size_t kMaxRecordedRows = 40'000'000;

/// Shares one source among any number of recordings. The source runs only while a window is open,
/// at the interval that the first of them asked for.
class Sampler {
 public:
  /// The samples from the moment it is made until it is closed or destroyed. All three may block.
  class Window {
   public:
    /// Throws `Error` if the source does not start.
    Window(std::shared_ptr<Sampler> sampler, Duration interval);
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;
    ~Window();

    Profile close(Timestamp end);
    /// Does not block.
    [[nodiscard]] std::size_t rows() const { return rows_; }

   private:
    friend Sampler;
    void add(const Profile& batch);

    std::shared_ptr<Sampler> sampler_;
    ProfileBuilder builder_{Clock::monotonic};
    TimeRange range_{Timestamp{}, Timestamp(kMaxTime)};
    std::atomic<std::size_t> rows_ = 0;
  };

  explicit Sampler(std::unique_ptr<Source> source);

  [[nodiscard]] const Source& source() const { return *source_; }

 private:
  void open(Window& window, Duration interval);
  void close(Window& window, Timestamp end);
  /// Calls `flush` or `stop`, and gives the batch to every open window.
  void collect(void (Source::*hand_over)(ProfileBuilder&));
  void collect_regularly(const std::stop_token& stop);

  std::unique_ptr<Source> source_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<Window*> windows_;
  std::jthread collector_;
};

}  // namespace stackwire
