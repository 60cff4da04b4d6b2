#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <map>
#include <tuple>

#include "profile/base/budget.h"
#include "profile/model/builder.h"
#include "profile/model/callee_index.h"

namespace stackwire {

/// The lookup tables with which a builder interns values. Only its own source files include this.
struct ProfileBuilder::Indexes {
  /// Owns the text of the keys below, because the profile's own strings move as its tables grow.
  std::deque<std::string> texts;
  boost::unordered_flat_map<std::tuple<std::string_view, std::string_view, bool, std::string_view>,
                            LabelId>
      labels;
  boost::unordered_flat_map<LabelSet, LabelSetId> label_sets = {{LabelSet(), LabelSetId::none}};
  boost::unordered_flat_map<std::pair<LabelSetId, LabelId>, LabelSetId> extended_sets;
  std::map<CodeMapping, MappingId> mappings;
  /// Keyed by hash, so that a location is not stored twice. After a collision, the next hash is
  /// tried.
  boost::unordered_flat_map<std::uint32_t, LocationId> locations;
  /// For each function, its location with no line or address, which is all that most formats have.
  std::vector<std::optional<LocationId>> plain_locations;
  std::map<std::tuple<ProcessIndex, std::string, Unit>, std::size_t> counters;
  boost::unordered_flat_map<FunctionView, FunctionId, FunctionHash> functions;
  CalleeIndex callees;
  boost::unordered_flat_map<std::int64_t, ProcessIndex> processes;
  boost::unordered_flat_map<std::pair<ProcessIndex, std::uint64_t>, ThreadIndex> threads;
  std::size_t blocks_until_coarsening = 4 * kMaxReleasedBlocks;

  std::string_view keep(std::string_view text) {
    budget::spend_on_stored_text(text);
    return text.empty() ? std::string_view{} : texts.emplace_back(text);
  }
};

}  // namespace stackwire
