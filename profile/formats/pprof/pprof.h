#pragma once

#include "profile/base/output_generator.h"
#include "profile/formats/input/input.h"
#include "profile/model/builder.h"
#include "profile/query/selection.h"

namespace stackwire {

/// pprof's `profile.proto`.
bool is_pprof(Input& input);
void read_pprof(Input& input, ProfileBuilder& builder);

/// Writes pprof's `profile.proto`, gzipped. It has every metric, with labels for the process and
/// the thread.
OutputGenerator write_pprof(Selection selection);

}  // namespace stackwire
