#pragma once

#include "profile/readers/v8_nodes.h"

namespace stackwire {

/// Reads the `head` of an old cpuprofile, in which each node holds its children.
void read_v8_tree(json::Value head, NodeTable& table, V8TicksByNode& ticks,
                  ProfileBuilder& builder);

}  // namespace stackwire
