#pragma once

#include "profile/query/selection.h"

namespace stackwire {

/// What allocated most, what held the memory at the peak, and what was never freed.
struct MemorySummary {
  /// A sum of sampled bytes.
  struct Estimate {
    std::int64_t bytes = 0;
    /// In KiB squared, as in `Block`.
    double variance = 0;

    [[nodiscard]] std::int64_t standard_error() const;
  };
  /// One for each of `kMetrics`.
  using Figures = std::array<Estimate, 4>;
  static constexpr std::array kMetrics = {kAllocSpaceMetric, kPeakSpaceMetric, kInuseSpaceMetric,
                                          kMappedSpaceMetric};
  /// The innermost line of the program's own code in some stacks, or else of a library.
  struct Site {
    Function function;
    /// 0 if it is not known.
    std::uint32_t line = 0;
    Figures figures;
  };

  /// Whether the profile has each of `kMetrics`.
  std::array<bool, kMetrics.size()> has_metric{};
  Figures total;
  /// When the heap was at its largest, from the start of the profile.
  Duration peak_time{};
  /// Sorted by the selection's metric if it is one of `kMetrics`, and otherwise by their largest
  /// share of any of them.
  std::vector<Site> sites;
  /// The peak of the processes' combined resident memory. It is not set if a filter excludes some
  /// of their blocks.
  std::optional<std::int64_t> resident_peak;
};

/// Returns nothing unless the selected threads have blocks. `own_paths` is passed to
/// `own_functions`.
std::optional<MemorySummary> summarize_memory(const Selection& selection,
                                              std::span<const std::string> own_paths = {});

}  // namespace stackwire
