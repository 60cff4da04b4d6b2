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

  MutexLock lock(mutex_);
  const auto known = processes_.find(record.pid);
  if (known == processes_.end()) return;
  Process& process = known->second;
  if (maps_file) {
    process.needs_search |= !process.locked && !process.searched_paths.contains(map->path);
    return;
  }
  const std::shared_ptr<LockedRuntime> locked = process.locked;
  const bool is_about_thread = starts_or_ends && record.tid != record.pid;
  if (!is_about_thread) processes_.erase(known);
  lock.unlock();
  if (locked == nullptr) return;
  if (is_about_thread) {
    const MutexLock runtime_lock(locked->mutex);
    locked->own_tids.erase(record.tid);
  } else {
    collect_diagnostics(*locked);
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
    process.locked = std::make_shared<LockedRuntime>(
        runtimes::ProcessRuntime(std::move(*found), open_memory_(pid), memory_refusal(pid)),
        procfs::status_number(pid, "NSpid") != pid);
  } else {
    for (const procfs::Map& map : maps) process.searched_paths.insert(map.path);
  }
}

std::shared_ptr<ScriptReaders::LockedRuntime> ScriptReaders::find_runtime(int pid) {
  const MutexLock lock(mutex_);
  const auto [entry, is_new] = processes_.try_emplace(pid);
  Process& process = entry->second;
  if (process.needs_search) search(pid, process);
  if (process.locked) return process.locked;
  // The process may have gone, and then no record will come to remove its entry.
  if (is_new && process.needs_search) processes_.erase(entry);
  return nullptr;
}

std::shared_ptr<ScriptReaders::LockedRuntime> ScriptReaders::known_runtime(int pid) {
  const MutexLock lock(mutex_);
  const auto known = processes_.find(pid);
  return known != processes_.end() ? known->second.locked : nullptr;
}

std::map<int, std::shared_ptr<ScriptReaders::LockedRuntime>> ScriptReaders::known_runtimes() {
  const MutexLock lock(mutex_);
  std::map<int, std::shared_ptr<LockedRuntime>> found;
  for (const auto& [pid, process] : processes_) {
    if (process.locked) found.emplace(pid, process.locked);
  }
  return found;
}

std::shared_ptr<Splicer> ScriptReaders::capture(int pid, int tid, ThreadMotion motion,
                                                const SampleRecord& sample) {
  const std::shared_ptr<LockedRuntime> locked = find_runtime(pid);
  if (locked == nullptr) return nullptr;
  const MutexLock lock(locked->mutex);
  int own_tid = tid;
  if (locked->has_own_pid_namespace) {
    const auto [known, added] = locked->own_tids.try_emplace(tid);
    if (added) known->second = procfs::inner_pid(tid);
    own_tid = known->second;
  }
  return locked->runtime.capture({own_tid, motion, sample, monotonic_now(), tid == pid});
}

bool ScriptReaders::needs_still_thread(int pid) {
  return find_runtime(pid) != nullptr && is_known_to_need_still_thread(pid);
}

bool ScriptReaders::is_known_to_need_still_thread(int pid) {
  const std::shared_ptr<LockedRuntime> locked = known_runtime(pid);
  if (locked == nullptr) return false;
  const MutexLock lock(locked->mutex);
  return locked->runtime.needs_still_thread(monotonic_now());
}

std::unique_ptr<TaskReader> ScriptReaders::open_tasks(int pid) {
  const std::shared_ptr<LockedRuntime> locked = known_runtime(pid);
  if (locked == nullptr) return nullptr;
  const MutexLock lock(locked->mutex);
  return locked->runtime.open_tasks();
}

bool ScriptReaders::has_runtime(bool counts_interpreters) {
  return std::ranges::any_of(known_runtimes(), [&](const auto& entry) {
    LockedRuntime& locked = *entry.second;
    const MutexLock lock(locked.mutex);
    return !locked.runtime.has_given_up() &&
           (counts_interpreters || !locked.runtime.needs_still_thread(monotonic_now()));
  });
}

void ScriptReaders::collect_diagnostics(LockedRuntime& locked) {
  MutexLock runtime_lock(locked.mutex);
  std::vector<Diagnostic> found = locked.runtime.take_diagnostics();
  runtime_lock.unlock();
  const MutexLock lock(mutex_);
  for (Diagnostic& diagnostic : found) {
    // The workers of a prefork server all have the same reason.
    if (std::ranges::count(diagnostics_, diagnostic) == 0)
      diagnostics_.push_back(std::move(diagnostic));
  }
}

std::vector<Diagnostic> ScriptReaders::take_diagnostics() {
  for (const auto& entry : known_runtimes()) {
    LockedRuntime& locked = *entry.second;
    MutexLock runtime_lock(locked.mutex);
    // A process can lose the permission later, as when it changes its user.
    if (!locked.runtime.has_given_up())
      locked.runtime.update_permission(memory_refusal(entry.first));
    runtime_lock.unlock();
    collect_diagnostics(locked);
  }
  const MutexLock lock(mutex_);
  return std::exchange(diagnostics_, {});
}

}  // namespace stackwire::native
