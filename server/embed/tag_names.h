#pragma once

#include <stackwire/samples.h>

#include <boost/unordered/unordered_flat_map.hpp>

#include "profile/model/builder.h"

namespace stackwire::embed {

/// Turns tags and fibers into the ids of one builder. An unknown tag becomes none.
class BuilderTags {
 public:
  /// A sample that has the point's tags and fiber.
  Sample tagged(const SamplePoint& point, ProfileBuilder& builder);

 private:
  boost::unordered_flat_map<VmTag, TagId> vm_tags_;
  boost::unordered_flat_map<UserTag, TagId> user_tags_;
  boost::unordered_flat_map<std::uint64_t, TagId> fibers_;
};

}  // namespace stackwire::embed
