#pragma once

#include "profile/formats/input/input.h"
#include "profile/model/builder.h"

namespace stackwire {

/// The Dart VM service's `CpuSamples`, bare or as the reply to `getCpuSamples`. All its samples
/// are of one isolate, which becomes one thread.
bool is_dart(Input& input);
void read_dart(Input& input, ProfileBuilder& builder);

/// The frame for code that is not Dart's, which the VM calls `name`.
FunctionView dart_native_frame(std::string_view name);

/// What the CPU profiler and the performance page of Dart DevTools export.
bool is_dart_devtools(Input& input);
void read_dart_devtools(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
