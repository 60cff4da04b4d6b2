#include "profile/capture/record_resolver.h"

#include <utility>

namespace stackwire::native {

void RecordResolver::add(const Record& record) {
  std::visit([&](const auto& body) { on(record, body); }, record.body);
}

void RecordResolver::on(const Record& record, const SampleRecord& /*sample*/) {
  add_sample(record, LabelSetId::none);
}

void RecordResolver::add_sample(const Record& record, LabelSetId labels) {
  const auto& sample = std::get<SampleRecord>(record.body);
  AddressSpace& memory = code_of_process_[record.pid].memory;
  walk_stack(sample, memory, repair_of_thread_[record.tid], walked_);
  if (doubts_call_chains_ && sample.registers.empty()) trim_to_root(walked_, memory);
  add_sample(record, walked_, labels);
}

void RecordResolver::add_sample(const Record& record, const WalkedStack& walked,
                                LabelSetId labels) {
  Sample resolved = resolver_.resolve(record, walked, code_of_process_[record.pid]);
  resolved.labels = labels;
  if (!resolver_.thread_name().empty()) threads_.rename(record, resolver_.thread_name());
  const auto& sample = std::get<SampleRecord>(record.body);
  if (sample.wait) {
    threads_.explain_wait(record, resolved.stack, *sample.wait);
  } else {
    threads_.add_sample(record, resolved, sample.period);
  }
}

void RecordResolver::on(const Record& record, const MapRecord& map) {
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

void RecordResolver::on(const Record& record, const NameRecord& name) {
  if (!name.exec) {
    threads_.rename(record, name.name);
    return;
  }
  threads_.exec(record, name.name);
  code_of_process_.erase(record.pid);
  repair_of_thread_.erase(record.tid);
}

void RecordResolver::on(const Record& record, const ForkRecord& fork) {
  if (threads_.fork(record, fork) && record.pid != fork.parent_pid) {
    code_of_process_[record.pid] = {.memory = code_of_process_[fork.parent_pid].memory.forked()};
  }
}

void RecordResolver::on(const Record& record, const ExitRecord& /*exit*/) {
  threads_.exit(record);
  repair_of_thread_.erase(record.tid);
  if (!threads_.has_threads(record.pid)) code_of_process_.erase(record.pid);
}

void RecordResolver::on(const Record& record, const SwitchRecord& change) {
  threads_.switch_to(record, change);
}

void RecordResolver::on(const Record& /*record*/, const LossRecord& lost) {
  if (lost.count > 0) builder_.lose(lost.cause, lost.count);
  if (lost.cause != loss::kThreadNotSampled) threads_.forget_unsampled_time();
  if (!lost.advice.empty()) builder_.warn(lost.advice);
}

void RecordResolver::on(const Record& /*record*/, const WarningRecord& warning) {
  builder_.warn(warning.sentence);
}

void RecordResolver::on(const Record& record, const MarkerRecord& marker) {
  builder_.add_marker({marker.name, marker.track, {record.time, record.time}});
}

void RecordResolver::close_batch(Timestamp now) {
  threads_.close_batch(now);
  for (const std::string& warning : binaries_.warnings()) builder_.warn(warning);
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
