#pragma once

#include "profile/base/output_generator.h"
#include "profile/formats/input/input.h"
#include "profile/model/builder.h"
#include "profile/query/selection.h"

namespace stackwire {

/// speedscope's own format, with sampled and evented profiles.
bool is_speedscope(Input& input);
void read_speedscope(Input& input, ProfileBuilder& builder);

/// A sampled profile for each thread, in time order. The format has no gaps, so the time in which a
/// thread was not sampled is a sample with an empty stack.
/// https://github.com/jlfwong/speedscope/blob/main/src/lib/file-format-spec.ts
OutputGenerator write_speedscope(Selection selection);

}  // namespace stackwire
