#include "server/capture/runtimes/started_jvms.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <set>

#include "profile/base/mutex.h"
#include "profile/runtimes/process_runtime.h"
#include "server/capture/runtimes/runtime_finder.h"
#include "server/files/host_files.h"
#include "server/system/live_memory.h"
#include "server/system/procfs.h"

namespace stackwire::native {
namespace {

Mutex command_parents_mutex;
/// The `parent_pid` of each `StartedJvms`.
std::set<int> command_parents STACKWIRE_GUARDED_BY(command_parents_mutex);

/// The process may be older than its JVM, as after a script's exec. But the launcher creates the
/// JVM in the second thread, as soon as it has loaded libjvm.
bool is_jvm_starting_up(int pid) {
  constexpr std::int64_t kStartUpSeconds = 1;
  const std::vector<int> threads = procfs::threads(pid);
  const auto creator = threads.size() < 2 ? std::nullopt : procfs::status(pid, threads[1]);
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  return creator &&
         uptime.tv_sec - static_cast<std::int64_t>(creator->start_time) / sysconf(_SC_CLK_TCK) <=
             kStartUpSeconds;
}

/// True once the reader of the process's JVM has started, or has refused it.
bool start_jvm_reader(int pid) {
  std::vector<procfs::Map> maps = procfs::executable_maps(pid);
  std::erase_if(maps, [](const procfs::Map& map) { return !map.path.ends_with("/libjvm.so"); });
  if (maps.empty()) return false;
  RuntimeFinder finder(
      std::make_shared<HostFiles>(HostFiles::Processes::live, std::vector<std::string>()));
  std::optional<runtimes::FoundRuntime> found = finder.find(pid, std::move(maps));
  if (!found) return true;
  runtimes::ProcessRuntime runtime(std::move(*found), std::make_shared<LiveMemory>(pid));
  runtime.needs_still_thread(monotonic_now());
  return runtime.state() != runtimes::RuntimeState::not_started;
}

void watch_for_jvms(const std::stop_token& stop, int parent_pid) {
  using std::chrono::milliseconds;
  Mutex mutex;
  std::condition_variable_any stopped;
  MutexLock lock(mutex);
  std::set<int> done;
  // The pauses grow, so that there are about 40 searches in all.
  for (milliseconds waited{}; waited < std::chrono::seconds(10);) {
    const milliseconds pause = std::max(waited / 8, milliseconds(20));
    if (stopped.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) return;
    waited += pause;
    for (const int pid : procfs::process_trees({parent_pid})) {
      if (!done.contains(pid) && start_jvm_reader(pid)) done.insert(pid);
    }
  }
}

}  // namespace

bool descends_from_command(int pid) {
  constexpr int kMaxAncestors = 256;
  const MutexLock lock(command_parents_mutex);
  for (int i = 0; i < kMaxAncestors && !command_parents.empty(); ++i) {
    const std::optional<procfs::Status> status = procfs::status(pid, pid);
    if (!status) break;
    pid = status->parent;
    if (command_parents.contains(pid)) return true;
  }
  return false;
}

bool enable_jvm_option(int pid, std::uint64_t address) {
  char on = 1;
  const iovec here{&on, 1};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in the other process.
  const iovec there{reinterpret_cast<void*>(address), 1};
  // Code that is compiled already would stay inexact, and later recordings could not warn of that.
  return descends_from_command(pid) && is_jvm_starting_up(pid) &&
         process_vm_writev(pid, &here, 1, &there, 1, 0) == 1;
}

StartedJvms::StartedJvms(int parent_pid) : parent_pid_(parent_pid) {
  const MutexLock lock(command_parents_mutex);
  watcher_ = std::jthread(watch_for_jvms, parent_pid);
  command_parents.insert(parent_pid);
}

StartedJvms::~StartedJvms() {
  const MutexLock lock(command_parents_mutex);
  command_parents.erase(parent_pid_);
}

}  // namespace stackwire::native
