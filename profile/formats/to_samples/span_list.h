#pragma once

#include "profile/model/builder.h"

namespace stackwire {

/// Collects the timed spans of one thread, in any order. They become samples with a count of 0, one
/// for each interval in which the same spans are open.
class SpanList {
 public:
  struct Frame {
    /// This is `nullopt` for a span that adds no frame.
    std::optional<FunctionId> function;
    std::uint32_t line = 0;
    /// If the span has labels, they replace those of the enclosing span.
    LabelSetId labels = LabelSetId::none;
  };
  struct Span {
    TimeRange time;
    Frame frame;
  };

  void add(const Span& span) { spans_.push_back(span); }
  void begin(Timestamp time, const Frame& frame);
  /// Ends the innermost span that is open at that time.
  void end(Timestamp time);

  /// A span that never ends lasts until `stop`. The thread must have `Pacing::stated`.
  void move_into(ProfileBuilder& builder, ThreadIndex thread, Timestamp stop);

 private:
  struct Edge {
    Timestamp time;
    /// The span that begins here.
    std::optional<std::size_t> span;
  };

  void pair_edges(ProfileBuilder& builder, Timestamp stop);

  std::vector<Span> spans_;
  std::vector<Edge> edges_;
};

}  // namespace stackwire
