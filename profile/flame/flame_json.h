#pragma once

#include "profile/flame/flame_graph.h"

namespace stackwire {

/// The flame graph of docs/http-api.md. With `compared`, each time has a twin for "before".
std::string flame_json(const FlameGraph& graph, bool compared);

}  // namespace stackwire
