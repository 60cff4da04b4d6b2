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

/// Drops the warnings that the kernel lost samples or throttled sampling, if the loss is too small
/// to change a conclusion. `samples` is the number of samples that the profile kept.
Diagnostics without_minor_losses(Diagnostics diagnostics, const Losses& losses,
                                 std::uint64_t samples);

/// Returns `without_minor_losses`, followed by a `data_lost` warning for each loss that could
/// change a conclusion and that no other warning explains yet. A loss of samples raises no warning
/// if it is below 1% of them, or below their sampling error.
Diagnostics notices_of(Diagnostics diagnostics, const Losses& losses, std::uint64_t samples);

}  // namespace stackwire
