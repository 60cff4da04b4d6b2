#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "profile/model/diagnostic.h"

namespace stackwire {

/// How many records were lost, by cause. The names are public: they are keys in a JSON report.
using Losses = std::map<std::string, std::uint64_t, std::less<>>;

namespace loss {
inline constexpr std::string_view kBadRecord = "bad_record";
inline constexpr std::string_view kBadTime = "bad_time";
inline constexpr std::string_view kInputCutShort = "input_cut_short";
inline constexpr std::string_view kLostByKernel = "lost_by_kernel";
inline constexpr std::string_view kRecordingFull = "recording_full";
inline constexpr std::string_view kRingWrapped = "ring_wrapped";
inline constexpr std::string_view kSamplerBehind = "sampler_behind";
inline constexpr std::string_view kSourceAbsent = "source_absent";
inline constexpr std::string_view kSourceFailed = "source_failed";
inline constexpr std::string_view kTagsUnknown = "tags_unknown";
inline constexpr std::string_view kThreadNotSampled = "thread_not_sampled";
inline constexpr std::string_view kThrottledByKernel = "throttled_by_kernel";
inline constexpr std::string_view kTooManyMarkers = "too_many_markers";
inline constexpr std::string_view kUnknownNode = "unknown_node";
}  // namespace loss

/// The diagnostics, and after them one for each cause of loss.
Diagnostics notices_of(Diagnostics diagnostics, const Losses& losses);

}  // namespace stackwire
