#pragma once

#include "protocol/recording/target.h"

namespace stackwire {

/// A time window over a target's sources. Destroying it unfinished ends its sampling.
class Recording {
 public:
  /// A source that does not start is a loss. If nothing is left to record, this throws `Error`.
  Recording(const Service& service, const Target& target, Duration interval);

  /// Adds an instant marker at the present moment.
  void mark(std::string name, std::string track);
  [[nodiscard]] std::size_t markers() const { return markers_.size(); }
  /// How many samples and waits it holds so far.
  [[nodiscard]] std::size_t rows() const;

  /// Gives a profile within `kStopTimeout`, whatever has become of the sources, and logs its
  /// warnings and losses.
  std::shared_ptr<const Profile> finish() &&;

 private:
  const Service& service_;
  const Target& target_;
  std::shared_ptr<Windows> windows_;
  std::vector<Marker> markers_;
};

}  // namespace stackwire
