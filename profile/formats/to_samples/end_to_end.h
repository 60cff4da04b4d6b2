#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include "profile/model/builder.h"

namespace stackwire {

inline constexpr DiagnosticKind kNoTimestamps{
    "no_timestamps",
    "The input has no timestamps, so its samples lie end to end: their order is not time."};

/// Says that the order of the samples is not time.
void mark_untimed(ProfileBuilder& builder);

/// Lays out samples that have no timestamps, each thread's from time zero, and says so.
class EndToEnd {
 public:
  explicit EndToEnd(ProfileBuilder& builder) : builder_(builder) {}

  /// `sample` has a duration, or none that is possible. Without a stack, it is counted as lost.
  void add(ThreadIndex thread, Sample sample, std::optional<Duration> length,
           std::optional<StackId> stack);

  /// The same for a sample that has its stack, and a value in the unit of `metric`.
  void add_value(ThreadIndex thread, MetricId metric, Sample sample);

  /// For an input that counts `things` and gives them no length: how long each is drawn, so that
  /// `total` of them fit on a timeline. Warns of it.
  Duration length_of_each(std::string_view things, double total);

 private:
  /// Gives the sample its time. False if it is counted as lost.
  bool place(ThreadIndex thread, MetricId metric, Sample& sample, std::optional<Duration> length);

  ProfileBuilder& builder_;
  /// Whether `length_of_each` has said already that there are no times.
  bool has_warned_ = false;
  boost::unordered_flat_map<std::pair<ThreadIndex, MetricId>, Timestamp> ends_;
};

/// A sample's weight from a count that may have a fraction.
std::uint64_t whole_count(double count);
/// A sample's value from an amount that may have a fraction, or be negative.
std::int64_t whole_amount(double amount);

}  // namespace stackwire
