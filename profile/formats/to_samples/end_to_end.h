#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include "profile/model/builder.h"

namespace stackwire {

inline constexpr DiagnosticKind kNoTimestamps{
    "no_timestamps",
    "The input has no timestamps, so samples are placed one after another. Their position on the "
    "timeline does not show when they were taken."};

/// Marks the profile as having no timestamps, and warns about it.
void mark_untimed(ProfileBuilder& builder);

/// Places samples that have no timestamps one after another, from time zero in each thread, and
/// warns about it.
class EndToEnd {
 public:
  explicit EndToEnd(ProfileBuilder& builder) : builder_(builder) {}

  /// Adds a sample of this length. It is counted as lost if the length is missing or invalid, or if
  /// it has no stack.
  void add(ThreadIndex thread, Sample sample, std::optional<Duration> length,
           std::optional<StackId> stack);

  /// Adds a sample that already has its stack, and a value in the unit of `metric`.
  void add_value(ThreadIndex thread, MetricId metric, Sample sample);

  /// Chooses how long to draw each of the `things` in an input that only counts them, so that
  /// `total` of them fit on a timeline. It also adds a warning.
  Duration length_of_each(std::string_view things, double total);

 private:
  /// Sets the sample's time. Returns false if the sample is counted as lost.
  bool place(ThreadIndex thread, MetricId metric, Sample& sample, std::optional<Duration> length);

  ProfileBuilder& builder_;
  /// Whether `length_of_each` has already warned that there are no times.
  bool has_warned_ = false;
  boost::unordered_flat_map<std::pair<ThreadIndex, MetricId>, Timestamp> ends_;
};

/// Converts a number that may have a fraction to a sample's count.
std::uint64_t whole_count(double count);
/// A sample's value from an amount that may have a fraction, or be negative.
std::int64_t whole_amount(double amount);

}  // namespace stackwire
