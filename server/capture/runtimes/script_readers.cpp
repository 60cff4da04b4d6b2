#include "server/capture/runtimes/script_readers.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "server/capture/permissions/memory_refusal.h"
#include "server/system/live_memory.h"

namespace stackwire::native {

std::shared_ptr<const ProcessMemory> ScriptReaders::live_memory(int pid) {
  return std::make_shared<LiveMemory>(pid);
}

void ScriptReaders::note(const Record& record) {
  const auto* map = std::get_if<MapRecord>(&record.body);
  const auto* name = std::get_if<NameRecord>(&record.body);
  const bool starts_or_ends = std::holds_alternative<ForkRecord>(record.body) ||
                              std::holds_alternative<ExitRecord>(record.body);
  // perf calls memory that has no file "//anon".
  const bool maps_file = map != nullptr && map->path.starts_with('/') && map->path != "//anon";
  const bool is_exec = name != nullptr && name->exec;
  if (!starts_or_ends && !maps_file && !is_exec) return;

  const MutexLock lock(mutex_);
  const auto known = processes_.find(record.pid);
  if (known == processes_.end()) return;
  Process& process = known->second;
  if (maps_file) {
    process.needs_search |= !process.runtime && !process.searched_paths.contains(map->path);
  } else if (starts_or_ends && record.tid != record.pid) {
    process.own_tids.erase(record.tid);
  } else {
    collect_diagnostics(process);
    processes_.erase(known);
  }
}

void ScriptReaders::search(int pid, Process& process) {
  std::error_code error;
  const std::string program =
      std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), error);
  const std::vector<procfs::Map> maps = procfs::executable_maps(pid);
  // During an exec the program is not mapped yet, and the next sample has to look again.
  if (std::ranges::count(maps, program, &procfs::Map::path) == 0) return;

  process.needs_search = false;
  process.searched_paths.clear();
  if (std::optional<runtimes::FoundRuntime> found = finder_.find(pid, maps)) {
    process.runtime.emplace(std::move(*found), open_memory_(pid), memory_refusal(pid));
    process.has_own_pid_namespace = procfs::status_number(pid, "NSpid") != pid;
  } else {
    for (const procfs::Map& map : maps) process.searched_paths.insert(map.path);
  }
}

ScriptReaders::Process* ScriptReaders::process_with_runtime(int pid) {
  const auto [entry, is_new] = processes_.try_emplace(pid);
  Process& process = entry->second;
  if (process.needs_search) search(pid, process);
  if (process.runtime) return &process;
  // The process may have gone, and then no record will come to remove its entry.
  if (is_new && process.needs_search) processes_.erase(entry);
  return nullptr;
}

std::shared_ptr<Splicer> ScriptReaders::capture(int pid, int tid, ThreadMotion motion,
                                                const SampleRecord& sample) {
  const MutexLock lock(mutex_);
  Process* process = process_with_runtime(pid);
  if (process == nullptr) return nullptr;
  int own_tid = tid;
  if (process->has_own_pid_namespace) {
    const auto [known, added] = process->own_tids.try_emplace(tid);
    if (added) known->second = procfs::status_number(tid, "NSpid").value_or(tid);
    own_tid = known->second;
  }
  return process->runtime->capture({own_tid, motion, sample, monotonic_now(), tid == pid});
}

bool ScriptReaders::needs_still_thread(int pid) {
  const MutexLock lock(mutex_);
  Process* process = process_with_runtime(pid);
  return process != nullptr && process->runtime->needs_still_thread(monotonic_now());
}

bool ScriptReaders::is_known_to_need_still_thread(int pid) {
  const MutexLock lock(mutex_);
  const auto known = processes_.find(pid);
  return known != processes_.end() && known->second.runtime &&
         known->second.runtime->needs_still_thread(monotonic_now());
}

Duration ScriptReaders::longest_delay() {
  const MutexLock lock(mutex_);
  const bool has_runtime = std::ranges::any_of(processes_, [](const auto& process) {
    return process.second.runtime && !process.second.runtime->has_given_up();
  });
  // Any process may load a runtime, which is noticed at its next sample.
  return std::chrono::milliseconds(has_runtime ? 4 : 20);
}

void ScriptReaders::collect_diagnostics(Process& process) {
  if (!process.runtime) return;
  for (Diagnostic& diagnostic : process.runtime->take_diagnostics()) {
    // The workers of a prefork server all have the same reason.
    if (std::ranges::count(diagnostics_, diagnostic) == 0)
      diagnostics_.push_back(std::move(diagnostic));
  }
}

std::vector<Diagnostic> ScriptReaders::take_diagnostics() {
  const MutexLock lock(mutex_);
  for (auto& [pid, process] : processes_) {
    // A process can lose the permission later, as when it changes its user.
    if (process.runtime && !process.runtime->has_given_up())
      process.runtime->update_permission(memory_refusal(pid));
    collect_diagnostics(process);
  }
  return std::exchange(diagnostics_, {});
}

}  // namespace stackwire::native
