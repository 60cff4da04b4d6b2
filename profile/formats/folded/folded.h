#pragma once

#include "profile/base/output_generator.h"
#include "profile/formats/input/input.h"
#include "profile/model/builder.h"
#include "profile/query/selection.h"

namespace stackwire {

/// Lines of `outer;inner COUNT`, as flame graph tools take them.
bool is_folded(Input& input);
void read_folded(Input& input, ProfileBuilder& builder);

/// Whether most of the first lines end in a number. Text that is not a profile can match too.
bool has_counted_lines(Input& input);

/// Writes a line of `outer;inner COUNT` for each stack. With several threads, each has a root frame
/// in py-spy's format. For a time metric, the count is in samples if that gives the same shares,
/// and otherwise in microseconds. For any other metric it is the amount itself.
OutputGenerator write_folded(Selection selection);

}  // namespace stackwire
