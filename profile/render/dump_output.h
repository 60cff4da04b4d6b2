#pragma once

#include "profile/query/dump.h"
#include "profile/render/text_table.h"

namespace stackwire {

/// Deadlocks first, then each stack once, under the threads or tasks that share it. Unless the
/// style leaves everything whole, a stack that has script frames is shown without its machine
/// frames.
std::string dump_text(const Dump& dump, const TextStyle& style);

std::string dump_json(const Dump& dump);

}  // namespace stackwire
