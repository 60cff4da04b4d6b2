#include "profile/formats/source_map/source_map.h"

#include <algorithm>

namespace stackwire {

std::span<const SourceMap::Segment> SourceMap::line(std::int32_t number) const {
  const auto found = std::ranges::equal_range(
      segments, number, {}, [](const Segment& segment) { return segment.generated.line; });
  return {found.begin(), found.end()};
}

const SourceMap::Segment* SourceMap::find(Position generated) const {
  const std::span<const Segment> candidates = line(generated.line);
  if (candidates.empty()) return nullptr;
  auto found = std::ranges::upper_bound(candidates, generated, {}, &Segment::generated);
  if (found != candidates.begin()) --found;
  return found->source == kNone ? nullptr : &*found;
}

std::optional<std::string_view> SourceMap::enclosing_function(const Segment& segment) const {
  const auto& functions = sources[segment.source].functions;
  const auto after = std::ranges::upper_bound(functions, segment.original, {},
                                              [](const auto& entry) { return entry.first; });
  if (after == functions.begin()) return std::nullopt;
  return names[std::prev(after)->second];
}

}  // namespace stackwire
