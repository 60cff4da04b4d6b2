#include "profile/capture/record_resolver.h"

#include <utility>

#include "profile/model/own_code.h"

namespace stackwire::native {
namespace {

/// Whether the task's runtime has started it for itself, as for its collector.
bool is_runtime_task(const SuspendedTask& task, const ProfileData& profile, StackId stack) {
  if (task.is_runtime_entry == nullptr) return false;
  while (profile[stack].caller != StackId::idle) stack = profile[stack].caller;
  return task.is_runtime_entry(profile[profile.function_of(stack)]);
}

/// A block belongs to the code that asked for it, and not to the sampler or to `operator new`.
StackId without_allocator(const ProfileData& profile, StackId stack) {
  for (; stack != StackId::idle; stack = profile[stack].caller) {
    const Function& function = profile[profile.function_of(stack)];
    if (function.library != kHeapSamplerLibrary && !function.name.starts_with("operator new"))
      break;
  }
  return stack;
}

constexpr FunctionView kNoFaultFunction{.kind = FunctionKind::label,
                                        .name = "(no page fault sampled)"};

bool is_block(const SampleRecord& sample) {
  return sample.origin == SampleOrigin::allocation || sample.origin == SampleOrigin::mapping;
}

}  // namespace

void RecordResolver::add(const Record& record) {
  if (std::holds_alternative<SampleRecord>(record.body))
    return add_sample(record, LabelSetId::none);
  if (const auto* map = std::get_if<MapRecord>(&record.body)) return add_mapping(record, *map);
  if (const auto* await = std::get_if<AwaitRecord>(&record.body)) {
    if (ledger_.has_threads(record.pid)) awaits_.add(record.pid, *await);
    return;
  }
  if (const auto* release = std::get_if<ReleaseRecord>(&record.body))
    return release_block(record, *release);
  const auto* fork = std::get_if<ForkRecord>(&record.body);
  // A fork with no time is one that perf made up for a process that was already running.
  if (fork != nullptr && record.pid != fork->parent_pid && record.time != Timestamp{} &&
      !ledger_.is_alive(record.tid)) {
    code_of_process_[record.pid] = {.memory = code_of_process_[fork->parent_pid].memory.forked()};
  }
  ledger_.add(record);
  const auto* name = std::get_if<NameRecord>(&record.body);
  const bool is_exec = name != nullptr && name->exec;
  if (!is_exec && !std::holds_alternative<ExitRecord>(record.body)) return;
  repair_of_thread_.erase(record.tid);
  if (!is_exec && ledger_.has_threads(record.pid)) return;
  awaits_.end_process(record.pid, record.time);
  if (blocks_) blocks_->end_process(record.pid, record.time);
  code_of_process_.erase(record.pid);
}

void RecordResolver::add_block(const Record& record, const Sample& resolved) {
  const auto& sample = std::get<SampleRecord>(record.body);
  Block block = sample.origin == SampleOrigin::allocation
                    ? sampled_block(record.time, sample.period, sample.mean_interval)
                    : Block{.allocated = record.time,
                            .kind = BlockKind::mapping,
                            .bytes = static_cast<std::int64_t>(sample.period)};
  block.stack = without_allocator(builder_.draft(), resolved.stack);
  if (block.stack == StackId::idle) block.stack = builder_.stack({}, true);
  block.labels = resolved.labels;
  const std::int32_t tid = ledger_.is_alive(record.tid) ? record.tid : record.pid;
  ledger_.mention(tid);
  blocks_->allocate(record.pid, tid, sample.block_address, block);
}

void RecordResolver::release_block(const Record& record, const ReleaseRecord& release) {
  if (!blocks_) return;
  if (release.unmapped_bytes == 0) {
    blocks_->release(record.pid, release.address, record.time, release.is_at_exit);
  } else {
    blocks_->unmap(record.pid, release.address, release.address + release.unmapped_bytes,
                   record.time);
  }
}

void RecordResolver::write_await(std::int32_t pid, const AwaitRecord& await, Timestamp end) {
  const auto stack_of = [&](const SuspendedTask& task) {
    return resolver_.resolve({end, pid, pid}, task, code_of_process_[pid]);
  };
  const ProfileData& profile = builder_.draft();
  const SuspendedTask& task = *await.state;
  const StackId stack = stack_of(task);
  if (stack == StackId::idle || is_runtime_task(task, profile, stack)) return;
  const WaitCause cause =
      task.is_certain ? task.cause : cause_in_frames(profile, stack).value_or(task.cause);
  LabelSetId labels = wait_labels(builder_, cause, task.object, await.peer);
  labels = builder_.with_label(labels, kHolderKey, await.holder ? await.holder->name : task.holder);
  if (const StackId held = await.holder ? stack_of(*await.holder) : StackId::idle;
      held != StackId::idle) {
    labels = builder_.with_label(labels, kHolderFunctionKey,
                                 profile[profile.function_of(own_frame(profile, held).stack)].name);
  }
  const Duration length = end - await.since;
  ledger_.add_await(pid, {.time = await.since,
                          .stack = stack,
                          .duration = length,
                          .count = await.is_new_wait ? 1U : 0U,
                          .value = length.count(),
                          .labels = builder_.with_label(labels, kTaskKey, task.name)});
}

void RecordResolver::add_sample(const Record& record, LabelSetId labels) {
  const auto& sample = std::get<SampleRecord>(record.body);
  if (sample.origin == SampleOrigin::unread_tick) return ledger_.add_sample(record, {record.time});
  if (sample.origin == SampleOrigin::page_fault && sample.block_address == 0) {
    const StackId heading = builder_.stack(StackId::idle, builder_.function(kNoFaultFunction));
    return ledger_.add_sample(record, {.time = record.time, .stack = heading, .count = 0});
  }
  // The allocation sampler reports its own pid, which is unknown here if the program has its own
  // pid namespace.
  if (is_block(sample) && !(blocks_ && ledger_.has_threads(record.pid)))
    return builder_.lose(loss::kAllocationsDropped);
  AddressSpace& memory = code_of_process_[record.pid].memory;
  walk_stack(sample, memory, repair_of_thread_[record.tid], walked_);
  if (doubts_call_chains_ && sample.registers.empty()) trim_to_root(walked_, memory);
  add_sample(record, walked_, labels);
}

void RecordResolver::add_sample(const Record& record, const WalkedStack& walked,
                                LabelSetId labels) {
  Sample resolved = resolver_.resolve(record, walked, code_of_process_[record.pid]);
  if (labels != LabelSetId::none) resolved.labels = labels;
  const bool is_time = !is_block(std::get<SampleRecord>(record.body));
  if (!resolver_.thread_name().empty() && (is_time || ledger_.is_alive(record.tid)))
    ledger_.add({record.time, record.pid, record.tid, NameRecord{resolver_.thread_name()}});
  if (is_time) {
    ledger_.add_sample(record, resolved);
  } else {
    add_block(record, resolved);
  }
}

void RecordResolver::add_mapping(const Record& record, const MapRecord& map) {
  resolver_.forget_stacks();
  const ProcessAddress end{raw(map.start) + map.length};
  if (map.path.starts_with(kKernelPath)) {
    binaries_.place_kernel(map);
  } else if (JitDump::is_dump(map.path)) {
    ProcessCode& code = code_of_process_[record.pid];
    code.jit_dump_path = map.path;
    code.jit_dump = std::make_shared<JitDump>();
    code.jit_read_at.reset();
  } else if (!map.in_kernel) {
    code_of_process_[record.pid].memory.map(
        {map.start, end, map.offset, binaries_.binary_for(record)});
  } else if (Binary* module = binaries_.binary_for(record);
             module != nullptr && module->has_given_symbols() && raw(map.start) != 0) {
    resolver_.kernel_memory().map({map.start, end, FileOffset{0}, module});
  }
}

void RecordResolver::close_batch(Timestamp now, bool is_final) {
  awaits_.close_batch(now, is_final);
  if (blocks_) blocks_->close_batch(builder_);
  ledger_.close_batch(now, is_final);
  for (const Diagnostic& warning : binaries_.diagnostics()) builder_.warn(warning);
  resolver_.forget_builder();
  forget_unmapped_code();
}

void RecordResolver::forget_unmapped_code() {
  // The kernel can sample a thread after its exit record, which brings these entries back.
  std::erase_if(repair_of_thread_, [](const auto& entry) { return entry.second.empty(); });
  std::erase_if(code_of_process_, [](const auto& entry) { return entry.second.memory.empty(); });
  std::set<const Binary*> mapped;
  resolver_.kernel_memory().list_binaries(mapped);
  for (auto& [pid, code] : code_of_process_) {
    code.memory.list_binaries(mapped);
    code.jit_names.clear();
  }
  binaries_.keep_only(mapped);
}

}  // namespace stackwire::native
