#pragma once

#include <array>
#include <string_view>

#include "profile/model/samples.h"

namespace stackwire {

/// A field of a sample that viewers show as a track.
struct TagTrack {
  std::string_view name;
  TagId Sample::* field;
};

inline constexpr std::array kTagTracks = {TagTrack{"VM tag", &Sample::vm_tag},
                                          TagTrack{"User tag", &Sample::user_tag},
                                          TagTrack{"Fiber", &Sample::fiber}};

struct TagSpan {
  TagId tag;
  TimeRange time;
};

/// The stretches of a finished thread in which `field` holds one tag without a gap.
std::vector<TagSpan> tag_spans(const Samples& samples, TagId Sample::* field);

}  // namespace stackwire
