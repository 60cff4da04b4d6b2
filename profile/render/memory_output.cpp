#include "profile/render/memory_output.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "profile/render/format.h"

namespace stackwire {
namespace {

constexpr std::array<std::string_view, MemorySummary::kMetrics.size()> kMemoryHeadings = {
    "allocated", "at the peak", "never freed", "mapped"};
constexpr std::size_t kPeakColumn = 1;

/// The standard error is shown where it is more than a twentieth of the figure.
std::string estimate_text(const MemorySummary::Estimate& estimate) {
  if (estimate.bytes == 0) return "-";
  std::string text = amount_text(estimate.bytes, Unit::bytes);
  const double error =
      static_cast<double>(estimate.standard_error()) / static_cast<double>(estimate.bytes);
  return error > 0.05 ? fmt::format("{} ±{:.0f}%", text, 100 * error) : text;
}

std::span<const MemorySummary::Site> first_sites(const MemorySummary& summary, std::size_t top) {
  return std::span(summary.sites).first(std::min(top, summary.sites.size()));
}

OrderedJson figures_json(const MemorySummary& summary, const MemorySummary::Figures& figures) {
  OrderedJson object = OrderedJson::object();
  for (std::size_t i = 0; i < figures.size(); ++i) {
    if (!summary.has_metric[i]) continue;
    object[std::string(MemorySummary::kMetrics[i])] = {
        {"bytes", figures[i].bytes}, {"standard_error", figures[i].standard_error()}};
  }
  return object;
}

}  // namespace

std::string memory_table(const MemorySummary& summary, std::size_t top, const TextStyle& style) {
  const auto columns = [&](const auto& text_of) {
    std::vector<std::string> texts;
    for (std::size_t i = 0; i < kMemoryHeadings.size(); ++i) {
      if (summary.has_metric[i]) texts.emplace_back(text_of(i));
    }
    return texts;
  };
  const auto estimates = [&](const MemorySummary::Figures& figures) {
    return columns([&](std::size_t i) { return estimate_text(figures[i]); });
  };
  std::vector<std::string> headings = columns([](std::size_t i) { return kMemoryHeadings[i]; });
  headings.emplace_back("memory, by line");
  TextTable table(std::move(headings));
  for (const MemorySummary::Site& site : first_sites(summary, top)) {
    Function place = site.function;
    if (site.line != 0) place.line = static_cast<std::int32_t>(site.line) - 1;
    table.add(estimates(site.figures), caption_of(place));
  }
  table.add(estimates(summary.total),
            {fmt::format("all lines, with the peak at {:.2f} s",
                         std::chrono::duration<double>(summary.peak_time).count())},
            Color::bold);
  if (summary.resident_peak && summary.has_metric[kPeakColumn]) {
    const std::int64_t difference = *summary.resident_peak - summary.total[kPeakColumn].bytes;
    table.add(
        columns([&](std::size_t i) {
          return i == kPeakColumn ? amount_text(difference, Unit::bytes) : "";
        }),
        {fmt::format(fmt::runtime(difference >= 0 ? "outside the heap, of {} resident"
                                                  : "not resident: the process had only {} in RAM"),
                     amount_text(*summary.resident_peak, Unit::bytes))});
  }
  return table.text(style);
}

OrderedJson memory_json(const MemorySummary& summary, std::size_t top) {
  OrderedJson object = figures_json(summary, summary.total);
  object["peak_us"] = to_microseconds(summary.peak_time);
  if (summary.resident_peak) object["resident_peak"] = *summary.resident_peak;
  OrderedJson& lines = object["lines"] = OrderedJson::array();
  for (const MemorySummary::Site& site : first_sites(summary, top)) {
    lines.push_back(
        {{"function", site.function.name}, {"url", site.function.url}, {"line", site.line}});
    lines.back().update(figures_json(summary, site.figures));
  }
  return object;
}

}  // namespace stackwire
