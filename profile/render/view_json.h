#pragma once

#include "profile/query/choices.h"
#include "profile/query/flame_graph.h"
#include "profile/query/timeline.h"

/// The views of docs/http-api.md that the page draws.
namespace stackwire {

/// With `compared`, each amount also has a member for the baseline.
std::string flame_json(const FlameGraph& graph, bool compared);

std::string timeline_json(const TimelineView& timeline);

std::string choices_json(const Choices& choices);

}  // namespace stackwire
