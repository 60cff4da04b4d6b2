#pragma once

#include "profile/model/builder.h"
#include "profile/readers/options.h"

namespace stackwire {

/// py-spy puts each stack under frames that are no functions: `process 12:"python app.py"` and
/// `thread (34): name`. If `name` is one, this notes what it says and returns true.
bool read_heading(std::string_view name, ThreadIdentity& identity);

/// For formats that have no kinds: the one that a name implies, else `usual`.
FrameKind implied_kind(std::string_view name, FrameKind usual);

}  // namespace stackwire
