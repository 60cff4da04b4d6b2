#pragma once

#include "profile/readers/json.h"
#include "profile/readers/node_table.h"

namespace stackwire {

/// Reads a CDP `CallFrame`, V8's or stackwire's. Nothing for `(root)` and `(idle)`.
std::optional<FrameId> read_call_frame(json::Value call_frame, ProfileBuilder& builder);

/// Reads an array of CDP `ProfileNode`s, linked by `parent` or by `children`.
void read_v8_nodes(json::Value nodes, NodeTable& table, ProfileBuilder& builder);

}  // namespace stackwire
