// Saves the events of a command as NAME.jsonl, and the totals of their replay as NAME.txt. Without
// a command, it only writes NAME.txt again.
// usage: record_events NAME [perf|ptrace|wall COMMAND...]
#include <fstream>
#include <thread>

#include "server/capture/capture.h"
#include "server/capture/child_process.h"
#include "server/capture/live_resolver.h"
#include "server/files/host_files.h"
#include "server/sources/helper_processes.h"
#include "server/system/read_file.h"
#include "tests/support/event_log.h"
#include "tests/support/profiles.h"

using namespace stackwire;
using namespace stackwire::native;

namespace {

/// Resolves a record, and returns the names of its frames if it is a sample.
std::string resolve(LiveResolver& live, Record record) {
  auto* sample = std::get_if<SampleRecord>(&record.body);
  if (sample != nullptr) sample->wait = nullptr;
  live.resolver.add(record);
  if (sample == nullptr || sample->origin == SampleOrigin::unread_tick) return "";
  const auto thread = std::ranges::find(live.builder.draft().threads, record.tid, &Thread::tid);
  return testing::names_of(live.builder.draft(), thread->samples(MetricId{}).back().stack);
}

std::string record(std::string_view mode, const std::vector<std::string>& words) {
  ChildProcess command(words);
  const SymbolOptions symbols{
      std::make_shared<HostFiles>(HostFiles::Processes::live, std::vector<std::string>()), false};
  const CapturePlan plan =
      plan_capture({.scope = {command.pid(), true},
                    .options = {mode == "perf" ? SamplerKind::perf : SamplerKind::ptrace},
                    .is_wall = mode == "wall"},
                   host_capabilities());
  Capture capture(plan, symbols.files);
  LiveResolver live(symbols, {});
  testing::EventLogWriter log(plan.ledger);
  command.release();
  for (bool is_last = false; !is_last;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    is_last = command.exit_status().has_value();
    const Capture::Records taken = capture.take();
    for (const HeldRecord& held : taken.records) log.add(held.record, resolve(live, held.record));
    log.close_batch(taken.until);
  }
  return log.text();
}

}  // namespace

int main(int argc, char** argv) {
  if (const auto status = run_if_helper_process(argc, argv)) return *status;
  if (argc < 2) return 2;
  const std::string name = argv[1];
  if (argc > 3) std::ofstream(name + ".jsonl") << record(argv[2], {argv + 3, argv + argc});
  const std::string log(read_file(name + ".jsonl").data);
  std::ofstream(name + ".txt") << testing::totals_of(testing::replay_event_log(log));
}
