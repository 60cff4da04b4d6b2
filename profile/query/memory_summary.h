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
  /// They are in the order of the selection's metric if it is one of these, and otherwise of their
  /// largest share of any.
  std::vector<Site> sites;
  /// The most that the processes had resident together. It is not set if a filter has left out some
  /// of their blocks.
  std::optional<std::int64_t> resident_peak;
};

/// Nothing unless the selected threads have blocks. `own_paths` are as for `own_functions`.
std::optional<MemorySummary> summarize_memory(const Selection& selection,
                                              std::span<const std::string> own_paths = {});

}  // namespace stackwire
