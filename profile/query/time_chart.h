#pragma once

#include "profile/query/selection.h"

namespace stackwire {

/// A selection as it is drawn by a format that can only show time, such as a DevTools trace.
///
/// A metric of a thread's time is drawn as it is. For any other metric, each thread's samples are
/// placed one after another, with widths proportional to their values, so that the viewer's
/// percentages are correct.
class TimeChart {
 public:
  /// The selection must outlive the chart.
  explicit TimeChart(const Selection& selection);

  [[nodiscard]] const Selection& selection() const { return selection_; }
  [[nodiscard]] const Profile& profile() const { return selection_.profile(); }
  [[nodiscard]] TimeRange bounds() const { return bounds_; }
  /// Whether the samples keep their own times and lengths.
  [[nodiscard]] bool shows_real_time() const { return selection_.metric().is_on_timeline(); }

  [[nodiscard]] MetricId metric_of(ThreadIndex thread) const {
    return selection_.metric_of(thread);
  }
  /// The thread's samples as they are drawn. The result is valid until the next call.
  const Samples& samples(ThreadIndex thread);

  /// What the thread's time axis shows, such as "wall time" or "1 ms = 1000 bytes of alloc_space".
  /// It is empty for CPU time, and for wall time in a profile that has no CPU time to confuse it
  /// with.
  [[nodiscard]] std::string scale_of(ThreadIndex thread) const;
  /// A diagnostic for each way in which the viewer's time axis could mislead.
  [[nodiscard]] Diagnostics legend() const;
  /// The legend, then the selection's notices.
  [[nodiscard]] Diagnostics notices() const;

 private:
  void choose_scale();
  [[nodiscard]] Duration length_of(std::int64_t amount) const;

  const Selection& selection_;
  TimeRange bounds_;
  /// The scale of the chart, which is a power of ten.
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
