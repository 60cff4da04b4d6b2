#pragma once

#include "profile/query/choices.h"
#include "profile/query/flame_graph.h"
#include "profile/query/function_details.h"
#include "profile/query/timeline.h"
#include "profile/query/wait_changes.h"

/// The JSON of the HTTP API's views, which the page draws.
namespace stackwire {

/// With `compared`, each amount also has a member for the baseline.
std::string flame_json(const FlameGraph& graph, bool compared);
/// Lists at most `top` callers, and as many callees.
std::string function_json(const FunctionDetails& details, bool compared, std::size_t top);

std::string wait_changes_json(std::span<const WaitChange> changes);

std::string timeline_json(const TimelineView& timeline);

std::string choices_json(const Choices& choices);

}  // namespace stackwire
