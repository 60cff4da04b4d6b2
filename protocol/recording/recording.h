#pragma once

#include "protocol/recording/target.h"

namespace stackwire {

/// A time window over a target's sources. Destroying it unfinished ends its sampling.
///
/// Starting and stopping both wait for the sources. Commands use the constructor and `finish`,
/// which block. The server must not block, so it uses the two-step forms and waits in between.
class Recording {
 public:
  /// A source that does not start counts as a loss. Throws `Error` if nothing can be recorded.
  Recording(const Service& service, const Target& target, AskedInterval interval);
  /// Returns the profile within `kStopTimeout`, even if sources have failed, and logs its warnings
  /// and losses.
  std::shared_ptr<const Profile> finish() &&;

  /// The constructor in two steps: wait for `started()`, and then call `begin`, which may throw.
  static std::shared_ptr<Recording> request_start(const Service& service, const Target& target,
                                                  AskedInterval interval,
                                                  Purpose purpose = Purpose::any);
  [[nodiscard]] const SourceWait& started() const { return windows_->started(); }
  void begin();

  /// `finish` in two steps: wait for what this returns, and then call `take`. To stop several
  /// recordings side by side, give them one wait.
  SourceWait request_stop(const SourceWait& delivered = SourceWait(kStopTimeout));
  std::shared_ptr<const Profile> take();

  /// Adds an instant marker at the present moment.
  void mark(std::string name, std::string track);
  [[nodiscard]] std::size_t markers() const { return markers_.size(); }
  /// After the wait that this returns, `so_far` has all that was sampled until now.
  SourceWait request_flush();
  /// A copy of the samples so far. Any thread may call this.
  [[nodiscard]] Profile so_far() const { return joined(windows_->so_far()); }
  /// How many samples its live sources have taken so far.
  [[nodiscard]] std::size_t samples() const { return windows_->samples(); }
  /// How many samples and waits it holds so far.
  [[nodiscard]] std::size_t rows() const;
  /// The memory of the samples that it holds so far, its target's files included.
  [[nodiscard]] std::size_t bytes() const { return windows_->bytes() + target_.file_bytes; }
  /// The effort of `begin`, which copies the sources' history.
  [[nodiscard]] Effort effort_to_begin() const;
  [[nodiscard]] const Target& target() const { return target_; }

 private:
  Recording(const Service& service, const Target& target, std::shared_ptr<Windows> windows);

  /// Filters the parts from live sources, and merges them with the target's files on one timeline.
  [[nodiscard]] Profile joined(std::vector<Profile> parts) const;

  const Service& service_;
  const Target& target_;
  std::shared_ptr<Windows> windows_;
  std::vector<Marker> markers_;
};

}  // namespace stackwire
