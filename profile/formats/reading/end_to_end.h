#pragma once

#include "profile/model/builder.h"

namespace stackwire {

/// Says that the order of the samples is not time.
void mark_untimed(ProfileBuilder& builder);

/// Lays out samples that have no timestamps, each thread's from time zero, and says so.
class EndToEnd {
 public:
  explicit EndToEnd(ProfileBuilder& builder) : builder_(builder) {}

  /// `sample` has a duration, or none that is possible. Without a stack, it is counted as lost.
  void add(ThreadIndex thread, Sample sample, std::optional<Duration> length,
           std::optional<StackId> stack);

  /// For an input that counts `things` and gives them no length: how long each is drawn, so that
  /// `total` of them fit on a timeline. Warns of it.
  Duration length_of_each(std::string_view things, double total);

 private:
  ProfileBuilder& builder_;
  std::vector<Timestamp> ends_;
};

/// A sample's weight from a count that may have a fraction.
std::uint64_t whole_count(double count);

}  // namespace stackwire
