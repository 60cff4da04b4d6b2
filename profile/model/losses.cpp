#include "profile/model/losses.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace stackwire {
namespace {

/// How one cause of loss is reported.
struct LossWording {
  std::string_view cause;
  /// Whether the count measures samples, so that the loss can be compared with the profile's size.
  /// Any other loss may hide any amount of cost.
  bool counts_samples;
  /// What was counted, in the singular. It is empty if the count would tell the user nothing.
  std::string_view noun;
  /// What happened, and what to do about it.
  std::string_view text;
  /// The codes of the warnings that report this loss in more detail.
  std::array<std::string_view, 8> explained_by;
};

constexpr std::array kLossWordings = {
    LossWording{"allocations_dropped",
                false,
                "allocation event",
                "did not fit in the sampler's buffer. Use a larger sampling interval.",
                {"allocations_dropped", "releases_dropped"}},
    LossWording{
        loss::kBadRecord,
        false,
        "record",
        "could not be parsed. Totals may be too low, so check the program that wrote the profile.",
        {"bad_perf_script_line", "bad_sample", "damaged_journal_piece", "jfr_chunk_unreadable",
         "line_without_count"}},
    LossWording{loss::kBadTime, true, "record",
                "had an invalid timestamp. Totals are too low, so check the program that wrote the "
                "profile."},
    LossWording{loss::kInputCutShort,
                false,
                "",
                "the file is truncated, so the end of the recording is missing. Use a complete "
                "copy if there is one.",
                {"event_list_cut_short", "last_line_cut_short", "perf_data_cut_short",
                 "perf_script_cut_short", "unfinished_recording"}},
    LossWording{loss::kLostByKernel,
                true,
                "sample",
                "did not fit in the kernel's buffer. Record again at a lower sampling rate.",
                {"samples_lost"}},
    LossWording{loss::kRecordingFull,
                false,
                "",
                "the recording reached its size limit. Record for a shorter time, or at a lower "
                "sampling rate.",
                {"recording_full", "history_full"}},
    LossWording{loss::kRingWrapped,
                false,
                "",
                "the runtime overwrote samples before they were read. Record again at a lower "
                "sampling rate.",
                {"ring_wrapped"}},
    LossWording{
        loss::kSamplerBehind,
        true,
        "sample",
        "arrived faster than the profiler could process. Record again at a lower sampling rate.",
        {"objects_dropped"}},
    LossWording{"script_frames_unread", true, "sample",
                "had script frames that could not be read. Look for that time under the runtime's "
                "native functions."},
    LossWording{
        loss::kSourceAbsent,
        false,
        "",
        "a source was not connected for part of the recording. Record again once it is running.",
        {"source_absent", "source_failed"}},
    LossWording{loss::kSourceFailed,
                false,
                "",
                "a source failed during the recording. Check that its program is still running, "
                "and record again.",
                {"source_failed"}},
    LossWording{loss::kTagsUnknown, true, "sample",
                "had tags that could not be read. Totals by tag are too low, so compare functions "
                "instead."},
    LossWording{
        loss::kThreadNotSampled,
        false,
        "thread",
        "could not be sampled. A function that is missing from the profile may still have run.",
        {"thread_not_sampled", "cpu_time_without_stack", "cpu_time_missed_by_ptrace",
         "out_of_descriptors", "perf_refused", "privileged_process", "ptrace_refused",
         "signal_not_delivered"}},
    LossWording{loss::kThrottledByKernel,
                true,
                "",
                "the kernel throttled sampling. Record again at a lower sampling rate.",
                {"sampling_throttled"}},
    LossWording{loss::kTooManyMarkers, false, "marker",
                "exceeded the limit. Add markers less often."},
    LossWording{loss::kUnknownNode, true, "record",
                "referred to a stack or a frame that the file does not define. Check the program "
                "that wrote the profile."},
};

/// Whether the loss is at least 1% of the samples, and exceeds their sampling error. The standard
/// error of any function's sample count is at most half the square root of all samples.
bool is_significant(std::string_view cause, std::uint64_t count, std::uint64_t samples) {
  // The kernel throttles until its next tick, which is at most 10 samples away at the default rate.
  // With this figure, throttling in every tick is significant at any rate up to 100 kHz.
  constexpr double kSamplesPerThrottle = 10;
  const double lost =
      static_cast<double>(count) * (cause == loss::kThrottledByKernel ? kSamplesPerThrottle : 1);
  const auto kept = static_cast<double>(samples);
  return lost >= std::max(kept / 100, std::sqrt(kept) / 2);
}

bool is_explained(const LossWording& wording, const Diagnostics& diagnostics) {
  return std::ranges::any_of(diagnostics, [&](const Diagnostic& diagnostic) {
    return diagnostic.severity == Severity::warning && !diagnostic.code.empty() &&
           std::ranges::count(wording.explained_by, diagnostic.code) > 0;
  });
}

std::string loss_text(const LossWording& wording, std::uint64_t count, std::uint64_t samples) {
  if (wording.noun.empty()) return fmt::format("Data was lost: {}", wording.text);
  const std::string size =
      wording.counts_samples ? fmt::format(" (the profile has {})", samples) : "";
  return fmt::format("Data was lost: {} {}{}{} {}", count, wording.noun, count == 1 ? "" : "s",
                     size, wording.text);
}

}  // namespace

Diagnostics without_minor_losses(Diagnostics diagnostics, const Losses& losses,
                                 std::uint64_t samples) {
  // The sampler raises these warnings at the first loss, when it cannot know the profile's final
  // size.
  const auto drop_if_minor = [&](std::string_view cause, std::string_view code) {
    const auto lost = losses.find(cause);
    if (lost != losses.end() && !is_significant(cause, lost->second, samples))
      std::erase_if(diagnostics, [&](const Diagnostic& each) { return each.code == code; });
  };
  drop_if_minor(loss::kLostByKernel, "samples_lost");
  drop_if_minor(loss::kThrottledByKernel, "sampling_throttled");
  return diagnostics;
}

Diagnostics notices_of(Diagnostics diagnostics, const Losses& losses, std::uint64_t samples) {
  diagnostics = without_minor_losses(std::move(diagnostics), losses, samples);
  // A file from a later release can name a cause that is unknown here, and then has this text.
  constexpr DiagnosticKind kDataLost{"data_lost", "Data was lost: {} ({})."};
  for (const auto& [cause, count] : losses) {
    Diagnostic warning = kDataLost(cause, count);
    const auto* const wording = std::ranges::find(kLossWordings, cause, &LossWording::cause);
    if (wording != kLossWordings.end()) {
      if (wording->counts_samples && !is_significant(cause, count, samples)) continue;
      if (is_explained(*wording, diagnostics)) continue;
      warning.text = loss_text(*wording, count, samples);
    }
    diagnostics.push_back(std::move(warning));
  }
  return diagnostics;
}

}  // namespace stackwire
