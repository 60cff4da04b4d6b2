#include "profile/model/spans.h"

namespace stackwire {

std::vector<TagSpan> tag_spans(const Samples& samples, TagId Sample::* field) {
  std::vector<TagSpan> spans;
  for (const Sample sample : samples) {
    const TagId tag = sample.*field;
    if (tag == TagId::none) continue;
    if (!spans.empty() && spans.back().tag == tag && spans.back().time.end == sample.time) {
      spans.back().time.end = sample.end();
    } else {
      spans.push_back({tag, {sample.time, sample.end()}});
    }
  }
  return spans;
}

}  // namespace stackwire
