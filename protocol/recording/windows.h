#pragma once

#include "profile/base/mutex.h"
#include "protocol/recording/sampler.h"

namespace stackwire {

/// The windows of one recording, one for each source. They open and close at the same two instants.
/// Nothing here waits for a source. `add` and the const methods may be called from any thread.
class Windows {
 public:
  Windows(AskedInterval interval, std::size_t max_rows, Purpose purpose)
      : interval_(interval), max_rows_(max_rows), purpose_(purpose) {}

  /// Asks the source to start. One that is added after `begin` joins the recording from then on.
  void add(std::shared_ptr<Sampler> sampler);
  /// The wait for the sources to start, which lasts at most `kStartTimeout`.
  [[nodiscard]] const SourceWait& started() const { return started_; }
  /// Returns a reason if there are sources and every one has failed.
  std::optional<std::string> begin();
  /// Asks the sources for what they have sampled.
  void flush(const SourceWait& delivered);
  /// Asks the sources for their last samples.
  void end(const SourceWait& delivered);
  /// A profile for each source.
  std::vector<Profile> take();

  /// Like `take`, but returns copies and leaves the windows open.
  [[nodiscard]] std::vector<Profile> so_far() const;
  [[nodiscard]] std::size_t samples() const;
  [[nodiscard]] std::size_t rows() const;
  [[nodiscard]] std::size_t bytes() const;

 private:
  enum class RecordingPhase : std::uint8_t { starting, open, ended };

  [[nodiscard]] std::size_t sum_of(std::size_t (Sampler::Window::*count)() const) const;

  AskedInterval interval_;
  std::size_t max_rows_;
  Purpose purpose_;
  SourceWait started_{kStartTimeout};
  mutable Mutex mutex_;
  RecordingPhase phase_ STACKWIRE_GUARDED_BY(mutex_) = RecordingPhase::starting;
  std::vector<std::shared_ptr<Sampler::Window>> windows_ STACKWIRE_GUARDED_BY(mutex_);
};

}  // namespace stackwire
