#include "tests/replay/replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "profile/base/error.h"
#include "profile/base/text.h"

namespace stackwire::replay {
namespace {

/// Stands in for `CodeWithRuntime`, which needs the binaries.
class RecordedCode final : public native::MachineCode {
 public:
  RecordedCode(const FindCode& find, native::Splicer* splicer) : find_(find), splicer_(splicer) {}

  const native::UnwindInfo* unwind_info(native::ProcessAddress address) override {
    const CodeFacts* code = find_(raw(address));
    if ((code == nullptr || !code->has_file) && splicer_ != nullptr) {
      if (const native::UnwindInfo* known = splicer_->unwind_info(address)) return known;
    }
    return code != nullptr ? &code->unwind : nullptr;
  }

  const Function* function_at(native::ProcessAddress address) override {
    const CodeFacts* code = find_(raw(address));
    if (code == nullptr || !code->has_file) return nullptr;
    return &(functions_[code] = {
                 .kind = FunctionKind::native, .name = code->function, .library = code->library});
  }

  bool has_unwind_table(native::ProcessAddress address) override {
    const CodeFacts* code = find_(raw(address));
    return code != nullptr && code->unwind.rule.kind != native::UnwindRule::Kind::none;
  }

 private:
  const FindCode& find_;
  native::Splicer* splicer_;
  std::map<const CodeFacts*, Function> functions_;
};

std::string describe_frame(const native::SplicedFrame& frame, RecordedCode& code) {
  if (frame.function == nullptr) {
    const Function* machine = code.function_at(frame.address);
    if (machine == nullptr) return "[jit]";
    return is_unsymbolized(*machine) ? fmt::format("[{}]", machine->library)
                                     : fmt::format("{} [{}]", machine->name, machine->library);
  }
  std::string text(frame.function->name.empty() ? kAnonymousName : frame.function->name);
  if (!frame.function->url.empty()) text += fmt::format(" {}", frame.function->url);
  if (frame.line != 0) text += fmt::format(":{}", frame.line);
  if (frame.column != 0) text += fmt::format(":{}", frame.column);
  if (frame.function->kind != FunctionKind::script && frame.function->kind != FunctionKind::label)
    text += fmt::format(" ({})", to_string(frame.function->kind));
  return frame.inlined ? text + " (inlined)" : text;
}

std::string describe_stack(const native::SplicedStack& spliced, RecordedCode& code) {
  std::string text;
  if (!spliced.thread_name.empty()) text += fmt::format("  thread: {}\n", spliced.thread_name);
  if (spliced.lacks_script_frames) text += fmt::format("  loss: {}\n", loss::kScriptFramesUnread);
  if (spliced.truncated) text += "  (truncated)\n";
  std::vector<std::pair<std::string, int>> lines;
  for (const native::SplicedFrame& frame : std::views::reverse(spliced.frames)) {
    std::string line = describe_frame(frame, code);
    if (lines.empty() || lines.back().first != line) lines.emplace_back(std::move(line), 0);
    ++lines.back().second;
  }
  for (const auto& [line, count] : lines)
    text += count == 1 ? fmt::format("  {}\n", line) : fmt::format("  {} x{}\n", line, count);
  return text;
}

native::SampleRecord capture_sample(runtimes::ProcessRuntime* runtime, native::Arch arch,
                                    const RecordedSample& sample) {
  native::SampleRecord record = sample_record_of(arch, sample);
  if (runtime != nullptr) {
    record.splicer = runtime->capture(
        {sample.tid, sample.motion, record, Timestamp(Duration(sample.time_ns)), sample.is_main});
  }
  return record;
}

std::string describe_wait(native::Splicer& splicer, const RecordedSample& sample) {
  std::optional<native::RuntimeWait> wait;
  if (sample.futex != 0) wait = splicer.wait_at(native::ProcessAddress{sample.futex});
  if (sample.is_in_ppoll) wait = splicer.wait_in_poll();
  if (!wait) return "";
  return fmt::format("  wait of {}: {}{}{}\n", sample.tid, to_string(wait->cause),
                     wait->object.empty() ? "" : " " + wait->object,
                     wait->ender_tid != 0 ? fmt::format(", ended by {}", wait->ender_tid) : "");
}

std::string describe_tasks(runtimes::ProcessRuntime& runtime, RecordedCode& code) {
  const std::unique_ptr<native::TaskReader> reader = runtime.open_tasks();
  if (!reader || !reader->has_started()) return "";
  std::string text;
  for (const native::SuspendedTask& task : read_tasks(*reader)) {
    text += fmt::format("task {}: {}", task.name, to_string(task.cause));
    if (!task.object.empty()) text += ' ' + task.object;
    if (task.descriptor >= 0) text += fmt::format(", descriptor {}", task.descriptor);
    if (!task.holder.empty()) text += ", held by " + task.holder;
    native::SplicedStack stack{.truncated = task.truncated};
    for (const native::SuspendedTask::Frame& frame : task.frames)
      stack.frames.push_back({frame.address, frame.function.get(), frame.line, frame.inlined});
    text += '\n' + describe_stack(stack, code);
  }
  return text;
}

}  // namespace

native::SampleRecord sample_record_of(native::Arch arch, const RecordedSample& sample) {
  return {.user_arch = arch,
          .register_mask = sample.register_mask,
          .registers = as_text(sample.registers),
          .stack = as_text(sample.stack)};
}

std::uint64_t register_of(const RecordedSample& sample, std::uint8_t number) {
  return native::Registers::from_perf(native::Arch::x86_64, sample.register_mask,
                                      as_text(sample.registers))
      .get(number)
      .value_or(0);
}

std::vector<native::SuspendedTask> read_tasks(native::TaskReader& reader) {
  reader.pages()->refresh();
  std::vector<native::TaskReader::Listed> listed;
  reader.list(listed);
  std::vector<native::SuspendedTask> tasks;
  for (const native::TaskReader::Listed& each : listed) {
    if (auto task = reader.read(each.address, {})) tasks.push_back(std::move(*task));
  }
  return tasks;
}

std::string describe_sample(runtimes::ProcessRuntime* runtime, native::Arch arch,
                            const RecordedSample& sample, RecordedFiles& files) {
  return files.describe(capture_sample(runtime, arch, sample));
}

std::string describe_sample(runtimes::ProcessRuntime& runtime, native::Arch arch,
                            const RecordedSample& sample, const FindCode& find_code) {
  const native::SampleRecord record = capture_sample(&runtime, arch, sample);
  const std::shared_ptr<native::Splicer>& splicer = record.splicer;

  RecordedCode code(find_code, splicer.get());
  std::vector<native::WalkedFrame> frames;
  const native::StackEnd end =
      unwind(arch, native::Registers::from_perf(arch, record.register_mask, record.registers),
             splicer ? splicer->stack_to_unwind(record.stack) : record.stack, code, frames);
  native::SplicedStack spliced{.truncated = end != native::StackEnd::root};
  if (splicer) {
    splicer->splice({frames, record.stack, spliced.truncated, code}, spliced);
  } else {
    for (const native::WalkedFrame& frame : frames) spliced.frames.push_back({frame.address});
  }

  std::string text;
  for (const Diagnostic& diagnostic : runtime.take_diagnostics())
    text += fmt::format("  diagnostic: {}\n", diagnostic.code);
  if (splicer) text += describe_wait(*splicer, sample);
  text += describe_stack(spliced, code);
  return sample.has_tasks ? text + describe_tasks(runtime, code) : text;
}

runtimes::FoundRuntime ReplayedProcess::found_runtime() const {
  using Export = native::LoadedBinary::Export;
  const auto all = runtimes::all_runtimes();
  const auto runtime =
      std::ranges::find(all, recording_.runtime, &native::ScriptRuntime::exported_name);
  if (runtime == all.end()) throw Error("no runtime is known by the export " + recording_.runtime);

  native::LoadedBinary binary{.path = recording_.path,
                              .arch = recording_.arch,
                              .code = recording_.binary_code,
                              .zeroed_data = recording_.zeroed_data};
  binary.list_exports = [this](std::string_view prefix) {
    std::vector<Export> found;
    for (const Export& symbol : recording_.exports) {
      if (symbol.name.starts_with(prefix)) found.push_back(symbol);
    }
    return found;
  };
  binary.find_unexported = [this](std::string_view name) {
    const auto found = std::ranges::find(recording_.unexported, name, &Export::name);
    return found != recording_.unexported.end() ? *found : Export{};
  };
  binary.list_code_in_files = [this] { return code_in_files_; };
  binary.locate_source = [this](const std::string& path) {
    const auto found = recording_.sources.find(path);
    return found != recording_.sources.end() ? found->second : path;
  };
  return {&*runtime, std::move(binary)};
}

void ReplayedProcess::advance_to(const RecordedSample& sample) {
  for (const auto& [address, bytes] : sample.memory) {
    memory_->map_blocks(address, bytes.size());
    memory_->write(address, as_text(bytes));
  }
  if (!sample.code_in_files.empty()) code_in_files_ = sample.code_in_files;
}

std::string ReplayedProcess::describe(runtimes::ProcessRuntime& runtime,
                                      const RecordedSample& sample) const {
  return describe_sample(runtime, recording_.arch, sample, [this](std::uint64_t address) {
    const auto found = recording_.code.find(address);
    return found != recording_.code.end() ? &found->second : nullptr;
  });
}

std::string replay_all(const Recording& recording) {
  ReplayedProcess process(recording);
  RecordedFiles files(recording.files);
  std::unique_ptr<runtimes::ProcessRuntime> runtime;
  if (!recording.runtime.empty())
    runtime = std::make_unique<runtimes::ProcessRuntime>(process.found_runtime(), process.memory());
  std::string text;
  int number = 0;
  for (const RecordedSample& sample : recording.samples) {
    process.advance_to(sample);
    for (const RecordedMapping& mapping : sample.mappings) files.map(mapping);
    text += fmt::format("sample {}\n", ++number);
    text += runtime && recording.files.empty()
                ? process.describe(*runtime, sample)
                : describe_sample(runtime.get(), recording.arch, sample, files);
  }
  return text;
}

}  // namespace stackwire::replay
