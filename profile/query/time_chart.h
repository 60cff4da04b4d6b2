#pragma once

#include "profile/query/selection.h"

namespace stackwire {

/// A selection as it is drawn by a format that can only show time, such as a DevTools trace.
///
/// A metric of a thread's time is drawn as it is. In any other, each thread's samples are laid end
/// to end, each as long as it is worth, so that every share in the viewer is true.
class TimeChart {
 public:
  /// The selection must outlive it.
  explicit TimeChart(const Selection& selection);

  [[nodiscard]] const Selection& selection() const { return selection_; }
  [[nodiscard]] const Profile& profile() const { return selection_.profile(); }
  [[nodiscard]] TimeRange bounds() const { return bounds_; }
  /// Whether the samples keep their own times and lengths.
  [[nodiscard]] bool shows_real_time() const { return selection_.metric().is_on_timeline(); }

  [[nodiscard]] MetricId metric_of(ThreadIndex thread) const {
    return selection_.metric_of(thread);
  }
  /// The result lasts until the next call.
  const Samples& samples(ThreadIndex thread);

  /// What a millisecond of a thread stands for, such as "1 ms = 1000 bytes of alloc_space". Empty
  /// for CPU time, and for wall time in a profile that has no CPU time to mistake it for.
  [[nodiscard]] std::string scale_of(ThreadIndex thread) const;
  /// A diagnostic for each thing that the viewer's axis would make a reader get wrong.
  [[nodiscard]] Diagnostics legend() const;
  /// The legend, then the selection's notices.
  [[nodiscard]] Diagnostics notices() const;

 private:
  void choose_scale();
  [[nodiscard]] Duration length_of(std::int64_t amount) const;

  const Selection& selection_;
  TimeRange bounds_;
  /// A power of ten.
  std::int64_t amount_in_a_millisecond_ = 1;
  Samples drawn_;
};

/// The stretches of a thread in which one label holds one value, as viewers show them on a track.
struct LabelTrack {
  struct Span {
    LabelId label;
    TimeRange time;
  };

  std::string title;
  std::vector<Span> spans;
};

/// A track for each tag that a thread has, and for each other label of text that changes in it.
std::vector<LabelTrack> label_tracks(TimeChart& chart, ThreadIndex thread);

}  // namespace stackwire
