#include "profile/formats/gecko/cpu_time.h"

#include <algorithm>

namespace stackwire::gecko {
namespace {

/// How much `threadCPUDelta` grew in a millisecond, for each sample in which it grew at all.
std::vector<double> cpu_rates(const std::deque<ProcessContent>& processes) {
  std::vector<double> rates;
  for (const ProcessContent& process : processes) {
    for (const ThreadContent& thread : process.threads) {
      const Cells& deltas = thread.samples["threadCPUDelta"];
      if (deltas.size() == 0) continue;
      const std::vector<std::optional<double>> times = sample_times(thread.samples);
      for (std::size_t row = 1; row < times.size(); ++row) {
        const double delta = deltas.number(row).value_or(0);
        if (delta <= 0 || !times[row] || !times[row - 1]) continue;
        if (*times[row] > *times[row - 1]) rates.push_back(delta / (*times[row] - *times[row - 1]));
      }
    }
  }
  return rates;
}

double quantile(std::vector<double>& values, double share) {
  const auto place =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, place);
  return *place;
}

}  // namespace

std::vector<std::optional<double>> sample_times(const Table& samples) {
  const Cells& times = samples["time"];
  const Cells& deltas = samples["timeDeltas"];
  std::vector<std::optional<double>> result;
  long double sum = 0;
  for (std::size_t row = 0; row < samples.rows(); ++row) {
    const std::optional<double> delta = deltas.number(row);
    sum += delta.value_or(0);
    result.push_back(delta ? static_cast<double>(sum) : times.number(row));
  }
  return result;
}

std::optional<CpuScale> cpu_scale_of(const std::deque<ProcessContent>& processes) {
  const std::string_view unit = processes.front().meta.cpu_unit;
  if (unit.empty()) return std::nullopt;
  std::vector<double> rates = cpu_rates(processes);
  // Converters that know no CPU time fill the column with zeros.
  if (rates.empty()) return std::nullopt;
  if (unit != "variable CPU cycles") {
    const double milliseconds = unit == "ns" ? 1e-6 : 1e-3;
    // `samply import` states a perf event's period as nanoseconds even where it is cycles, and the
    // threads then seem to use more time than passes.
    constexpr double kImpossibleLoad = 1.25;
    if (quantile(rates, 0.5) * milliseconds < kImpossibleLoad) return CpuScale{milliseconds};
  }
  // The busiest samples are assumed to have run the whole time. The very highest rates come from
  // late timestamps, and are skipped.
  return CpuScale{1 / quantile(rates, 0.9), true};
}

}  // namespace stackwire::gecko
