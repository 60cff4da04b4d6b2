#pragma once

#include <cstdint>
#include <string_view>

#include "profile/model/metric.h"

/// What pprof's reader and writer share. The format is
/// https://github.com/google/pprof/blob/main/proto/profile.proto
namespace stackwire::pprof {

using Field = std::uint32_t;

// The field numbers, in a namespace for each message.
namespace profile {
inline constexpr Field kSampleType = 1, kSample = 2, kMapping = 3, kLocation = 4, kFunction = 5,
                       kString = 6, kDropFrames = 7, kKeepFrames = 8, kTime = 9, kDuration = 10,
                       kPeriodType = 11, kPeriod = 12, kComment = 13, kDefaultSampleType = 14;
}
namespace value_type {
inline constexpr Field kType = 1, kUnit = 2;
}
namespace sample {
inline constexpr Field kLocation = 1, kValue = 2, kLabel = 3;
}
namespace label {
inline constexpr Field kKey = 1, kText = 2, kNumber = 3, kNumberUnit = 4;
}
namespace mapping {
inline constexpr Field kId = 1, kStart = 2, kLimit = 3, kOffset = 4, kFile = 5, kBuildId = 6,
                       kHasFunctions = 7, kHasFiles = 8, kHasLines = 9, kHasInlines = 10;
}
namespace location {
inline constexpr Field kId = 1, kMapping = 2, kAddress = 3, kLine = 4;
}
namespace line {
inline constexpr Field kFunction = 1, kLine = 2, kColumn = 3;
}
namespace function {
inline constexpr Field kId = 1, kName = 2, kSystemName = 3, kFile = 4, kStartLine = 5;
}

/// pprof has no threads, so stackwire records a sample's process and thread in these labels.
inline constexpr std::string_view kPidLabel = "pid", kTidLabel = "tid", kProcessLabel = "process",
                                  kThreadLabel = "thread", kCgroupLabel = "cgroup",
                                  kContainerLabel = "container";

/// The sample type that counts samples, by the convention of Go's CPU profiles.
inline constexpr std::string_view kSamplesType = "samples";

}  // namespace stackwire::pprof
