#include "profile/formats/perf/idle_tasks.h"

#include <fmt/core.h>

namespace stackwire::perf {

ProcessIndex IdleTasks::process() {
  if (!process_) {
    process_ = builder_.add_process(0);
    builder_.set_name(*process_, "swapper");
  }
  return *process_;
}

void IdleTasks::add_sample(std::optional<std::uint32_t> cpu, Sample sample, std::uint64_t weight) {
  const ThreadIndex thread = builder_.thread(process(), cpu.value_or(0), Pacing::cpu_clock);
  if (builder_.draft()[thread].name.empty())
    builder_.set_name(thread, cpu ? fmt::format("swapper/{}", *cpu) : "swapper");
  if (builder_.draft()[builder_.usual_metric()].is_time()) {
    sample.stack = StackId::idle;
    sample.duration = Duration(weight);
  } else {
    sample.value = static_cast<std::int64_t>(weight);
  }
  builder_.add_sample(thread, sample);
}

}  // namespace stackwire::perf
