#pragma once

#include "profile/model/diagnostic.h"

namespace stackwire::remote {

inline constexpr DiagnosticKind kObjectsNotSampled{"objects_not_sampled",
                                                   "The objects of {} are not sampled: {}."};
inline constexpr DiagnosticKind kHeapNotCollected{
    "heap_not_collected",
    "The heap of {} was not collected at the end, because {}. Old garbage may be shown as never "
    "freed."};

}  // namespace stackwire::remote
