#pragma once

#include "profile/query/dump.h"
#include "profile/render/text_table.h"

namespace stackwire {

/// Prints deadlocks first, then each stack once, under the threads or tasks that share it. Unless
/// `style.whole` is set, a stack with script frames is shown without its native frames.
std::string dump_text(const Dump& dump, const TextStyle& style);

std::string dump_json(const Dump& dump);

}  // namespace stackwire
