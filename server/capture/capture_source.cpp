#include "server/capture/capture_source.h"

namespace stackwire::native {
namespace {

constexpr DiagnosticKind kNoPageFaults{"page_faults_not_sampled",
                                       "The metric resident_growth is missing, because page faults "
                                       "can be sampled only with perf events."};

}  // namespace

std::int64_t CaptureSource::resident_bytes_of(const std::set<int>& roots) {
  std::uint64_t kib = 0;
  for (const int pid : procfs::process_trees(roots))
    kib += procfs::number_of(procfs::read(pid, "status").value_or(""), "VmRSS");
  return static_cast<std::int64_t>(kib << 10);
}

void CaptureSource::start(const SamplingRequest& request) {
  const CapturePlan plan = plan_capture({.scope = scope_now(),
                                         .options = options_,
                                         .interval = request.asked_interval,
                                         .is_wall = request.asks_for(kWallMetric),
                                         .wants_growth = request.asks_for(kResidentGrowthMetric)},
                                        host_capabilities());
  lacks_page_faults_ = options_.memory && !plan.scope.heap_ring && !plan.samples_page_faults;
  // At a low rate, most of the cost is that of each batch, which reads every thread's account.
  poll_every_ = std::clamp(50 * plan.interval, Source::poll_every(), 2 * Source::poll_every());
  run_ = std::make_unique<Run>(plan, options_.symbols);
}

void CaptureSource::interpret(bool is_final, bool is_last, ProfileBuilder& batch) {
  const Capture::Records taken = run_->capture->take();
  if (is_last) run_->capture.reset();
  LiveResolver& live = run_->live;
  // Binaries are opened first. Symbolizing takes a while, and once a process has exited its files
  // may be out of reach.
  for (const HeldRecord& held : taken.records) {
    if (std::holds_alternative<MapRecord>(held.record.body)) live.binaries.binary_for(held.record);
  }
  for (const HeldRecord& held : taken.records) live.resolver.add(held.record);
  live.hand_over(taken.until, is_final, batch, options_.source_files.get());
  if (lacks_page_faults_) batch.warn(kNoPageFaults());
  complete(batch);
  if (is_last) run_.reset();
}

}  // namespace stackwire::native
