#pragma once

#include "profile/model/builder.h"
#include "profile/readers/input.h"

namespace stackwire {

/// The Dart VM service's `CpuSamples`, bare or as the reply to `getCpuSamples`. All its samples
/// are of one isolate, which becomes one thread.
bool is_dart(Input& input);
void read_dart(Input& input, ProfileBuilder& builder);

/// The frame for code that is not Dart's, which the VM calls `name`.
FrameView dart_native_frame(std::string_view name);

}  // namespace stackwire
