#include "profile/formats/to_samples/span_list.h"

#include <algorithm>

namespace stackwire {

void SpanList::begin(Timestamp time, const Frame& frame) {
  edges_.push_back({time, spans_.size()});
  spans_.push_back({{time, time}, frame});
}

void SpanList::end(Timestamp time) { edges_.push_back({time}); }

void SpanList::pair_edges(ProfileBuilder& builder, Timestamp stop) {
  std::ranges::stable_sort(edges_, {}, &Edge::time);
  std::vector<std::size_t> open;
  for (const auto& [time, span] : edges_) {
    if (span) {
      open.push_back(*span);
      spans_[*span].time.end = stop;
    } else if (open.empty()) {
      builder.lose(loss::kBadRecord);
    } else {
      spans_[open.back()].time.end = time;
      open.pop_back();
    }
  }
}

void SpanList::move_into(ProfileBuilder& builder, ThreadIndex thread, Timestamp stop) {
  pair_edges(builder, stop);
  std::erase_if(spans_, [](const Span& span) { return span.time.length() <= Duration{}; });
  std::ranges::stable_sort(spans_, [](const Span& a, const Span& b) {
    return std::tie(a.time.start, b.time.end) < std::tie(b.time.start, a.time.end);
  });

  struct Open {
    Timestamp end;
    StackId stack;
    LabelSetId labels = LabelSetId::none;
  };
  std::vector<Open> open;
  Timestamp now = Timestamp::min();
  const auto advance = [&](Timestamp to) {
    if (to <= now) return;
    if (!open.empty()) {
      builder.add_sample(thread, {.time = now,
                                  .stack = open.back().stack,
                                  .duration = to - now,
                                  .count = 0,
                                  .labels = open.back().labels});
    }
    now = to;
  };
  for (const auto& [time, frame] : spans_) {
    // Rounding makes spans overlap a little. One that is mostly past another is not inside it.
    for (; !open.empty() && open.back().end - time.start < time.end - open.back().end;
         open.pop_back()) {
      advance(std::min(open.back().end, time.start));
    }
    advance(time.start);
    const Open outer = open.empty() ? Open{time.end, StackId::idle} : open.back();
    open.push_back(
        {std::min(time.end, outer.end),
         frame.function ? builder.stack(outer.stack, *frame.function, frame.line) : outer.stack,
         frame.labels == LabelSetId::none ? outer.labels : frame.labels});
  }
  for (; !open.empty(); open.pop_back()) advance(open.back().end);
  *this = {};
}

}  // namespace stackwire
