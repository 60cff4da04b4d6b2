#include "server/capture/live_resolver.h"

#include <map>

namespace stackwire::native {
namespace {

/// The program with whose rights the source files of process `pid` are read.
Program reader_of_sources(int pid, const Program& first) {
  Program program = pid == first.pid ? first : Program::of_process(pid);
  if (!program.is_gone && !program.rights.is_privileged()) return program;
  if (first.pid == 0) {
    // In a group, nothing bounds the rights that a process had before it ran sudo.
    if (program.rights.is_privileged()) program.rights = Program::unknown().rights;
    return program;
  }
  // A descendant has no more rights than the first process, though it may have run sudo since.
  if (!first.rights.is_privileged()) return first;
  // A process that has gone may have given up its privileges after it was last seen.
  return program.is_gone && program.rights.is_privileged() ? Program::unknown() : program;
}

void allow_sources(ProfileBuilder& builder, int first_pid, SourceFiles& sources,
                   SourceFingerprints& fingerprints) {
  const Batch& batch = builder.draft();
  const Program first = Program::of_process(first_pid);
  std::map<ProcessIndex, std::vector<const Thread*>> threads_by_process;
  for (const Thread& thread : batch.threads) threads_by_process[thread.process].push_back(&thread);
  // These vectors hold the last process that each stack and function was found in.
  std::vector<std::optional<ProcessIndex>> stack_seen_in(batch.stacks.size());
  std::vector<std::optional<ProcessIndex>> function_seen_in(batch.functions.size());
  for (const auto& entry : threads_by_process) {
    const ProcessIndex process = entry.first;
    std::optional<Program> reader;
    const auto allow = [&](StackId stack) {
      for (; stack != StackId::idle &&
             std::exchange(stack_seen_in[index_of(stack)], process) != process;
           stack = batch[stack].caller) {
        const FunctionId function = batch.function_of(stack);
        if (batch[function].url.empty() ||
            std::exchange(function_seen_in[index_of(function)], process) == process)
          continue;
        if (!reader) reader = reader_of_sources(static_cast<int>(batch[process].pid), first);
        sources.allow_from_debug_info(batch[function].url, *reader);
        fingerprints.add(batch[function], *reader, sources, builder);
      }
    };
    for (const Thread* thread : entry.second) {
      for (const Samples& samples : thread->streams) {
        for (const Sample sample : samples) allow(sample.stack);
      }
      for (const Wait& wait : thread->waits) allow(wait.stack);
      for (const Block& block : thread->blocks) allow(block.stack);
    }
  }
}

}  // namespace

LiveResolver::LiveResolver(const SymbolOptions& symbols, const CapturePlan& plan)
    : first_pid(plan.scope.pid),
      metric{std::string(plan.ledger.is_wall ? kWallMetric : kCpuMetric)},
      binaries(symbols, {}),
      resolver(binaries, plan.ledger, builder) {
  builder.set_usual_metric(builder.metric(metric));
  if (plan.unwind == Unwinding::frame_pointers) resolver.doubt_call_chains();
}

void LiveResolver::hand_over(Timestamp until, bool is_final, ProfileBuilder& batch,
                             SourceFiles* sources) {
  resolver.close_batch(until, is_final);
  std::swap(batch, builder);
  builder.set_usual_metric(builder.metric(metric));
  if (sources != nullptr) allow_sources(batch, first_pid, *sources, fingerprints);
}

}  // namespace stackwire::native
