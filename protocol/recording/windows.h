#pragma once

#include "protocol/recording/sampler.h"

namespace stackwire {

/// The windows of one recording. They open and close side by side, on the same two instants.
class Windows {
 public:
  Windows(Duration interval, std::size_t max_rows) : interval_(interval), max_rows_(max_rows) {}

  /// Asks the source to start. It may come from any thread, and also after `begin`.
  void add(std::shared_ptr<Sampler> sampler);
  /// Waits up to `kStartTimeout`. Returns a reason if there are sources and every one has failed.
  std::optional<std::string> begin();
  /// Waits up to `kStopTimeout`, and gives a profile for each source.
  std::vector<Profile> finish();

  [[nodiscard]] std::size_t rows() const;

 private:
  enum class Stage : std::uint8_t { starting, open, finished };

  Duration interval_;
  std::size_t max_rows_;
  mutable std::mutex mutex_;
  Stage stage_ = Stage::starting;
  std::vector<std::unique_ptr<Sampler::Window>> windows_;
};

}  // namespace stackwire
