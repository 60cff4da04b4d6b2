#include "profile/formats/perf/file_unwinder.h"

#include <algorithm>
#include <bit>

#include "profile/formats/perf/prefetch.h"
#include "profile/native/machine/byte_reader.h"
#include "profile/native/symbols/jit_dump.h"

namespace stackwire::perf {
namespace {

/// Reads just this register, because decoding all of them takes ten times as long.
std::uint64_t stack_pointer_of(const native::SampleRecord& sample) {
  const native::ArchTraits& arch = native::traits_of(sample.user_arch);
  const auto bit = std::ranges::find(arch.from_perf, static_cast<std::int8_t>(arch.stack_pointer)) -
                   arch.from_perf.begin();
  const std::uint64_t before =
      std::popcount(sample.register_mask & ((std::uint64_t{1} << bit) - 1));
  return native::load<std::uint64_t>(sample.registers, 8 * before).value_or(0);
}

}  // namespace

void FileUnwinder::follow(const native::Record& record) {
  if (const auto* map = std::get_if<native::MapRecord>(&record.body)) {
    if (map->in_kernel || native::JitDump::is_dump(map->path)) return;
    const native::ProcessAddress end{raw(map->start) + map->length};
    processes_[record.pid].memory.map({map->start, end, map->offset, binaries_.binary_for(record)});
  } else if (const auto* name = std::get_if<native::NameRecord>(&record.body);
             name != nullptr && name->exec) {
    processes_.erase(record.pid);
    threads_.erase(record.tid);
  } else if (const auto* fork = std::get_if<native::ForkRecord>(&record.body)) {
    // perf also makes up such records for the processes that it finds running.
    Process& child = processes_[record.pid];
    if (record.pid != fork->parent_pid && record.pid == record.tid &&
        (child.leader_has_exited || child.memory.empty()))
      child = {processes_[fork->parent_pid].memory.forked()};
  } else if (std::holds_alternative<native::ExitRecord>(record.body)) {
    threads_.erase(record.tid);
    if (record.pid != record.tid) return;
    // Other threads may run on, so only the cache goes, which is most of a process's memory here.
    Process& process = processes_[record.pid];
    process = {process.memory.forked(), true};
  }
}

void FileUnwinder::prefetch(const native::Record& record) const {
  const auto* sample = std::get_if<native::SampleRecord>(&record.body);
  if (sample == nullptr || sample->stack.empty() || sample->user_arch == native::Arch::unknown)
    return;
  // The innermost frames change from sample to sample, and the outer ones stay where they were.
  constexpr std::size_t kInnermostBytes = 512;
  prefetch_bytes(sample->stack.substr(0, kInnermostBytes));
  const auto thread = threads_.find(record.tid);
  if (thread == threads_.end()) return;
  const std::uint64_t top = stack_pointer_of(*sample);
  for (const std::uint64_t caller : thread->second.last_callers) {
    // On x86-64, the return address lies just below the caller's stack pointer.
    const std::uint64_t offset = caller - sizeof caller - top;
    if (offset < sample->stack.size()) __builtin_prefetch(&sample->stack[offset]);
  }
}

const native::WalkedStack& FileUnwinder::walk(const native::Record& record) {
  Thread& thread = threads_[record.tid];
  walk_stack(std::get<native::SampleRecord>(record.body), processes_[record.pid].memory,
             thread.repair, walked_);
  thread.last_callers.resize(walked_.user_frames.size());
  std::ranges::transform(walked_.user_frames, thread.last_callers.begin(),
                         &native::WalkedFrame::stack_pointer);
  return walked_;
}

}  // namespace stackwire::perf
