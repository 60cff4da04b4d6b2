#include "profile/formats/perf/file_unwinder.h"

#include "profile/native/symbols/jit_dump.h"

namespace stackwire::perf {

void FileUnwinder::follow(const native::Record& record) {
  if (const auto* map = std::get_if<native::MapRecord>(&record.body)) {
    if (map->in_kernel || native::JitDump::is_dump(map->path)) return;
    const native::ProcessAddress end{raw(map->start) + map->length};
    processes_[record.pid].memory.map({map->start, end, map->offset, binaries_.binary_for(record)});
  } else if (const auto* name = std::get_if<native::NameRecord>(&record.body);
             name != nullptr && name->exec) {
    processes_.erase(record.pid);
    repair_of_thread_.erase(record.tid);
  } else if (const auto* fork = std::get_if<native::ForkRecord>(&record.body)) {
    // perf also makes up such records for the processes that it finds running.
    Process& child = processes_[record.pid];
    if (record.pid != fork->parent_pid && record.pid == record.tid &&
        (child.leader_has_exited || child.memory.empty()))
      child = {processes_[fork->parent_pid].memory.forked()};
  } else if (std::holds_alternative<native::ExitRecord>(record.body)) {
    repair_of_thread_.erase(record.tid);
    if (record.pid != record.tid) return;
    // Other threads may run on, so only the cache goes, which is most of a process's memory here.
    Process& process = processes_[record.pid];
    process = {process.memory.forked(), true};
  }
}

const native::WalkedStack& FileUnwinder::walk(const native::Record& record) {
  walk_stack(std::get<native::SampleRecord>(record.body), processes_[record.pid].memory,
             repair_of_thread_[record.tid], walked_);
  return walked_;
}

}  // namespace stackwire::perf
