#include "profile/capture/live_blocks.h"

#include <utility>

#include "profile/model/copy.h"

namespace stackwire {
namespace {

Block with_ids_of(StackCopier& copier, Block block) {
  block.stack = copier.copy_stack(block.stack);
  block.labels = copier.copy_labels(block.labels);
  return block;
}

}  // namespace

void LiveBlocks::allocate(std::int64_t pid, std::uint64_t tid, std::uint64_t id,
                          const Block& block) {
  if (block.kind == BlockKind::mapping) {
    unmap(pid, id, id + block.bytes, block.allocated);
    processes_[pid].mappings[id] = {pid, tid, block};
  } else {
    release(pid, id, block.allocated);
    processes_[pid].heap[id] = {pid, tid, block};
    new_blocks_.emplace_back(pid, id);
  }
}

void LiveBlocks::finish(Entry entry, Timestamp time, bool is_leaked) {
  entry.block.released = std::max(time, entry.block.allocated);
  entry.block.is_leaked = is_leaked;
  released_.push_back(entry);
}

void LiveBlocks::release(std::int64_t pid, std::uint64_t id, Timestamp time, bool is_leaked) {
  const auto process = processes_.find(pid);
  if (process == processes_.end()) return;
  if (const auto found = process->second.heap.extract(id)) finish(found.mapped(), time, is_leaked);
}

void LiveBlocks::unmap(std::int64_t pid, std::uint64_t start, std::uint64_t end, Timestamp time) {
  const auto process = processes_.find(pid);
  if (process == processes_.end()) return;
  EntriesById& mappings = process->second.mappings;
  // Splits the mapping that reaches across `address`, so that only whole mappings are released.
  const auto split_at = [&](std::uint64_t address) {
    const auto after = mappings.lower_bound(address);
    if (after == mappings.begin()) return;
    auto& [first, head] = *std::prev(after);
    if (address - first >= static_cast<std::uint64_t>(head.block.bytes)) return;
    Entry tail = head;
    head.block.bytes = static_cast<std::int64_t>(address - first);
    tail.block.bytes -= head.block.bytes;
    tail.block.samples = 0;
    mappings[address] = tail;
  };
  split_at(start);
  split_at(end);
  for (auto next = mappings.lower_bound(start); next != mappings.end() && next->first < end;
       next = mappings.erase(next)) {
    finish(next->second, time, false);
  }
}

void LiveBlocks::end_process(std::int64_t pid, Timestamp time) {
  const auto process = processes_.extract(pid);
  if (!process) return;
  for (const auto& [id, entry] : process.mapped().heap) finish(entry, time, true);
  for (const auto& [id, entry] : process.mapped().mappings) finish(entry, time, true);
}

void LiveBlocks::close_batch(ProfileBuilder& batch) {
  for (const std::string_view name : metrics_) batch.metric({std::string(name), Unit::bytes});
  const auto write = [&](const Entry& entry, const Block& block) {
    if (block.kind == BlockKind::mapping)
      batch.metric({std::string(kMappedSpaceMetric), Unit::bytes});
    batch.add_block(batch.thread(batch.process(entry.pid), entry.tid, pacing_), block);
  };
  if (!released_.empty()) {
    StackCopier to_batch(batch, stacks_.draft());
    for (const Entry& entry : std::exchange(released_, {})) {
      const Block block = entry.is_reported ? with_ids_of(to_batch, entry.block) : entry.block;
      write(entry, block);
      if (entry.is_reported) write(entry, block.cancellation());
    }
  }

  StackCopier to_kept(stacks_, batch.draft());
  const auto report = [&](Entry& entry) {
    if (std::exchange(entry.is_reported, true)) return;
    write(entry, entry.block);
    entry.block = with_ids_of(to_kept, entry.block);
  };
  for (const auto& [pid, id] : std::exchange(new_blocks_, {})) {
    const auto process = processes_.find(pid);
    if (process == processes_.end()) continue;
    if (const auto found = process->second.heap.find(id); found != process->second.heap.end())
      report(found->second);
  }
  for (auto& [pid, process] : processes_) {
    for (auto& [address, entry] : process.mappings) report(entry);
  }
}

}  // namespace stackwire
