#pragma once

#include "profile/base/output_generator.h"
#include "profile/formats/input/input.h"
#include "profile/model/builder.h"
#include "profile/query/selection.h"

namespace stackwire {

/// Lines of `outer;inner COUNT`, as flame graph tools take them.
bool is_folded(Input& input);
void read_folded(Input& input, ProfileBuilder& builder);

/// Whether most of its first lines end in a count, as those of a shopping list do too.
bool has_counted_lines(Input& input);

/// A line of `outer;inner COUNT` for each stack. With several threads, each is a root named as
/// py-spy names it. For a time, the count is of samples where those give the same shares, and else
/// of microseconds. For any other metric it is the amount itself.
OutputGenerator write_folded(Selection selection);

}  // namespace stackwire
