#pragma once

#include <stackwire/samples.h>

#include <boost/unordered/unordered_flat_map.hpp>

#include "profile/model/builder.h"

namespace stackwire::embed {

/// Turns the tags and fibers of points into label sets of one builder. An unknown tag is left out.
class TagLabels {
 public:
  LabelSetId labels_of(const SamplePoint& point, ProfileBuilder& builder);

 private:
  boost::unordered_flat_map<std::tuple<VmTag, UserTag, std::uint64_t>, LabelSetId> known_;
};

}  // namespace stackwire::embed
