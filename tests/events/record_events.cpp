// Saves the events of a command as NAME.jsonl, and the totals of their replay as NAME.txt.
// usage: record_events NAME COMMAND...
#include <fstream>
#include <thread>

#include "server/capture/child_process.h"
#include "server/capture/feed/feed.h"
#include "server/capture/live_resolver.h"
#include "server/files/host_files.h"
#include "server/sources/helper_processes.h"
#include "tests/support/event_log.h"
#include "tests/support/profiles.h"

using namespace stackwire;
using namespace stackwire::native;

namespace {

/// The names of the innermost frames of a sample, which are enough to tell its place.
std::string name_stack(LiveResolver& live, Record record) {
  auto& sample = std::get<SampleRecord>(record.body);
  sample.wait = nullptr;
  live.resolver.add(record);
  const Profile& draft = live.builder.draft();
  const auto thread = std::ranges::find(draft.threads, record.tid, &Thread::tid);
  return testing::names_of(draft, thread->samples(MetricId{}).back().stack);
}

}  // namespace

int main(int argc, char** argv) {
  if (const auto status = run_if_helper_process(argc, argv)) return *status;
  if (argc < 3) return 2;
  const std::string name = argv[1];
  ChildProcess command({argv + 2, argv + argc});
  const SymbolOptions symbols{
      std::make_shared<HostFiles>(HostFiles::Processes::live, std::vector<std::string>()), false};
  const auto feed = start_perf_feed({.pid = command.pid(),
                                     .interval = std::chrono::milliseconds(1),
                                     .stack_bytes = 16 << 10,
                                     .from_exec = true,
                                     .waits = true,
                                     .files = symbols.files});
  LiveResolver live(symbols, {});
  testing::EventLogWriter log(feed->timing());
  command.release();
  for (bool is_last = false; !is_last;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    is_last = command.exit_status().has_value();
    const Feed::Records taken = feed->take();
    for (const HeldRecord& held : taken.records) {
      const bool is_sample = std::holds_alternative<SampleRecord>(held.record.body);
      if (!is_sample && !std::holds_alternative<SwitchRecord>(held.record.body))
        live.resolver.add(held.record);
      log.add(held.record, is_sample ? name_stack(live, held.record) : "");
    }
    log.close_batch(taken.until);
  }
  std::ofstream(name + ".jsonl") << log.text();
  std::ofstream(name + ".txt") << testing::totals_of(testing::replay_event_log(log.text()));
}
