#pragma once

#include <cstdint>
#include <string_view>

/// The field numbers of pprof's `profile.proto`, a namespace for each message, and the labels that
/// stackwire gives a sample.
namespace stackwire::pprof {

using Field = std::uint32_t;

namespace profile {
inline constexpr Field kSampleType = 1, kSample = 2, kMapping = 3, kLocation = 4, kFunction = 5,
                       kString = 6, kTime = 9, kDuration = 10, kPeriodType = 11, kPeriod = 12,
                       kComment = 13, kDefaultSampleType = 14;
}
namespace value_type {
inline constexpr Field kType = 1, kUnit = 2;
}
namespace sample {
inline constexpr Field kLocation = 1, kValue = 2, kLabel = 3;
}
namespace label {
inline constexpr Field kKey = 1, kText = 2, kNumber = 3;
}
namespace mapping {
inline constexpr Field kId = 1, kStart = 2, kOffset = 4, kFile = 5, kBuildId = 6, kHasFunctions = 7;
}
namespace location {
inline constexpr Field kId = 1, kMapping = 2, kAddress = 3, kLine = 4;
}
namespace line {
inline constexpr Field kFunction = 1, kLine = 2;
}
namespace function {
inline constexpr Field kId = 1, kName = 2, kSystemName = 3, kFile = 4, kStartLine = 5;
}

inline constexpr std::string_view kPidLabel = "pid", kTidLabel = "tid", kProcessLabel = "process",
                                  kThreadLabel = "thread", kVmTagLabel = "vm_tag",
                                  kUserTagLabel = "user_tag", kFiberLabel = "fiber";

}  // namespace stackwire::pprof
