#include "profile/native/stack_resolver.h"

#include <linux/perf_event.h>

#include <fmt/format.h>
#include <ranges>

namespace stackwire::native {
namespace {

/// A runtime's map is read again this often while it is sampled, and sooner if a name is missing.
constexpr Duration kJitMapMaxAge = std::chrono::milliseconds(250);
constexpr Duration kJitMapMinAge = std::chrono::milliseconds(10);
constexpr std::string_view kJitNamesDropped =
    "A perf map has more names than are kept, so some compiled code is shown as [jit].";

/// The code of a process, with what a splicer knows of the parts that have no file.
class CodeWithRuntime final : public CodeMap, public MachineCode {
 public:
  CodeWithRuntime(AddressSpace& memory, Splicer* splicer) : memory_(memory), splicer_(splicer) {}

  const UnwindInfo* unwind_info(ProcessAddress address) override {
    const Mapping* mapping = memory_.find(address);
    const bool has_file = mapping != nullptr && mapping->binary != nullptr;
    const UnwindInfo* known = has_file ? nullptr : splicer_->unwind_info(address);
    return known != nullptr ? known : memory_.unwind_info(address);
  }

  const Function* function_at(ProcessAddress address) override {
    const Mapping* mapping = memory_.find(address);
    if (mapping == nullptr || mapping->binary == nullptr) return nullptr;
    return mapping->binary->names(mapping->offset_of(address)).frames.front().function;
  }

  bool has_unwind_table(ProcessAddress address) override {
    const UnwindInfo* info = memory_.unwind_info(address);
    return info != nullptr && info->rule.kind != UnwindRule::Kind::none;
  }

 private:
  AddressSpace& memory_;
  Splicer* splicer_;
};

/// musl has no unwind tables, so nothing marks the code that starts a program or a thread as the
/// root. It is known by having called `main`, or by lying at the very end of the stack's memory.
bool ends_at_root(const SampleRecord& taken, const std::vector<WalkedFrame>& frames,
                  MachineCode& code) {
  const Function* outermost = frames.size() < 2 ? nullptr : code.function_at(frames.back().address);
  if (outermost == nullptr) return false;
  const Function* callee = code.function_at(frames[frames.size() - 2].address);
  if (callee != nullptr && callee->name == "main") return true;
  constexpr std::uint64_t kPageBytes = 4096;
  // Above a thread's stack lie only its thread-local variables and its descriptor.
  constexpr std::uint64_t kMostBytesAbove = 2048;
  const std::uint64_t end = frames.front().stack_pointer + taken.stack.size();
  return outermost->library.find("musl") != std::string::npos && end % kPageBytes == 0 &&
         end - frames.back().stack_pointer < kMostBytesAbove;
}

/// The C and C++ libraries of most distributions keep no frame pointers, so a sound chain ends in
/// their code that starts a thread or calls `main`. Without a debug file, that has no name.
bool starts_threads(const Function& function) {
  constexpr std::array<std::string_view, 4> kLibraries = {"libc.so", "libpthread", "libstdc++",
                                                          "ld-musl"};
  constexpr std::array<std::string_view, 3> kNames = {"start_thread", "__libc_start_",
                                                      "execute_native_thread_routine"};
  return std::ranges::any_of(
             kNames, [&](std::string_view name) { return function.name.starts_with(name); }) ||
         (is_stand_in(function) && std::ranges::any_of(kLibraries, [&](std::string_view name) {
            return function.library.starts_with(name);
          }));
}

/// Cuts a chain at the first address that is no code. True if what is left begins at a root.
bool trim_to_root(std::vector<WalkedFrame>& frames, AddressSpace& memory) {
  if (frames.empty()) return true;
  frames.erase(
      std::find_if(frames.begin() + 1, frames.end(),
                   [&](const WalkedFrame& frame) { return memory.find(frame.address) == nullptr; }),
      frames.end());
  const UnwindInfo* outermost = memory.unwind_info(frames.back().address);
  if (outermost != nullptr && outermost->rule.kind == UnwindRule::Kind::root) return true;
  const Function* function = CodeWithRuntime(memory, nullptr).function_at(frames.back().address);
  return frames.size() > 1 && function != nullptr && starts_threads(*function);
}

}  // namespace

bool StackResolver::read_call_chain(const SampleRecord& sample) {
  kernel_frames_.clear();
  user_frames_.clear();
  bool in_kernel = sample.in_kernel;
  for (ByteReader chain(sample.call_chain); !chain.rest().empty();) {
    const std::uint64_t entry = chain.u64();
    if (entry >= PERF_CONTEXT_MAX) {
      in_kernel = entry != PERF_CONTEXT_USER && entry != PERF_CONTEXT_GUEST_USER;
    } else if (entry < 2) {
      continue;  // hiperf leaves these where it found no caller.
    } else if (in_kernel) {
      kernel_frames_.push_back(ProcessAddress{entry - (kernel_frames_.empty() ? 0 : 1)});
    } else {
      user_frames_.push_back({ProcessAddress{entry - (user_frames_.empty() ? 0 : 1)}});
    }
  }
  const bool cut = kernel_frames_.size() + user_frames_.size() == sample.max_chain_length;
  // The sample's own address replaces the chain's first. With precise hardware events it is exact,
  // while the chain starts where the interrupt came, a few instructions later.
  if (raw(sample.ip) == 0 && !(kernel_frames_.empty() && user_frames_.empty())) return cut;
  if (sample.in_kernel) {
    kernel_frames_.resize(std::max<std::size_t>(kernel_frames_.size(), 1));
    kernel_frames_.front() = sample.ip;
  } else {
    user_frames_.resize(std::max<std::size_t>(user_frames_.size(), 1));
    user_frames_.front().address = sample.ip;
  }
  return cut;
}

bool StackResolver::unwind_user_frames(const SampleRecord& taken, ProcessCode& code,
                                       StackRepair& repair, Sample& sample) {
  const bool chain_is_cut = read_call_chain(taken);
  if (taken.registers.empty())
    return chain_is_cut || (doubts_call_chains_ && !trim_to_root(user_frames_, code.memory));
  if (taken.user_arch == Arch::unknown) return true;
  if (taken.stack.empty() && user_frames_.size() > 1) return chain_is_cut;

  user_frames_.clear();
  CodeWithRuntime with_runtime(code.memory, taken.splicer.get());
  StackEnd end = unwind(
      taken.user_arch, Registers::from_perf(taken.user_arch, taken.register_mask, taken.registers),
      taken.stack, taken.splicer ? static_cast<CodeMap&>(with_runtime) : code.memory, user_frames_);
  if (end == StackEnd::no_unwind_info && ends_at_root(taken, user_frames_, with_runtime))
    end = StackEnd::root;
  if (end == StackEnd::root) repair.remember(user_frames_);
  sample.repaired = end == StackEnd::copy_exhausted && repair.repair(user_frames_);
  return end != StackEnd::root && !sample.repaired;
}

void StackResolver::splice_script_frames(const SampleRecord& taken, ProcessCode& code,
                                         bool truncated) {
  spliced_.frames.clear();
  spliced_.truncated = truncated;
  spliced_.lacks_script_frames = false;
  CodeWithRuntime with_runtime(code.memory, taken.splicer.get());
  taken.splicer->splice({user_frames_, taken.stack, truncated, with_runtime}, spliced_);
  if (spliced_.lacks_script_frames) builder_.lose(loss::kScriptFramesUnread);
}

StackId StackResolver::name_spliced_frames(const Record& record, ProcessCode& code) {
  StackId stack = builder_.stack({}, spliced_.truncated);
  for (const SplicedFrame& frame : std::views::reverse(spliced_.frames)) {
    if (frame.function == nullptr) {
      stack = push(stack, user_names(record, code, frame.address));
      continue;
    }
    const FunctionId function = builder_.function(view(*frame.function));
    stack = builder_.stack(stack, builder_.location({.function = function,
                                                     .line = frame.line,
                                                     .column = frame.column,
                                                     .inlined = frame.inlined}));
  }
  return stack;
}

Sample StackResolver::resolve(const Record& record, ProcessCode& code, StackRepair& repair) {
  const auto& taken = std::get<SampleRecord>(record.body);
  Sample sample{.time = record.time};
  pid_ = record.pid;
  const bool truncated = unwind_user_frames(taken, code, repair, sample);
  spliced_.thread_name.clear();
  if (taken.splicer) {
    splice_script_frames(taken, code, truncated);
    sample.stack = name_spliced_frames(record, code);
  } else {
    name_user_frames(record, code, truncated, sample);
  }

  const Function* caller = nullptr;
  for (const ProcessAddress address : std::views::reverse(kernel_frames_)) {
    // Without symbols every kernel frame is "[kernel]", so a frame equal to its caller is left out.
    const AddressNames& names = kernel_names(address);
    if (std::exchange(caller, names.frames[0].function) != names.frames[0].function)
      sample.stack = push(sample.stack, names);
  }
  return sample;
}

void StackResolver::name_user_frames(const Record& record, ProcessCode& code, bool truncated,
                                     Sample& sample) {
  LastStack& last = last_stacks_[static_cast<std::uint32_t>(record.tid) % last_stacks_.size()];
  // Code that a jitdump describes can change between two samples at one address.
  if (code.jit_dump || last.generation != generation_ || last.pid != record.pid ||
      last.truncated != truncated) {
    last = {generation_, record.pid, truncated};
  }

  auto frame = user_frames_.rbegin();
  std::size_t same = 0;
  for (; same < user_frames_.size() && same < last.frames.size() &&
         last.frames[same].first == frame->address;
       ++frame) {
    ++same;
  }
  last.frames.resize(same);
  sample.stack = same > 0 ? last.frames.back().second : builder_.stack({}, truncated);
  for (; frame != user_frames_.rend(); ++frame) {
    const AddressNames& names = user_names(record, code, frame->address);
    sample.stack = push(sample.stack, names);

    last.frames.emplace_back(frame->address, sample.stack);
  }
}

const AddressNames& StackResolver::kernel_names(ProcessAddress address) {
  const Mapping* module = kernel_memory_.find(address);
  return module != nullptr ? module->binary->names(module->offset_of(address))
                           : binaries_.kernel().names(FileOffset{raw(address)});
}

const AddressNames& StackResolver::user_names(const Record& record, ProcessCode& code,
                                              ProcessAddress address) {
  const Mapping* mapping = code.memory.find(address);
  if (mapping != nullptr) {
    return mapping->binary != nullptr ? mapping->binary->names(mapping->offset_of(address))
                                      : jit_names(record, code, address);
  }
  static const Function unknown{.kind = FunctionKind::native, .name = "[unknown]"};
  static const AddressNames unmapped{{{&unknown}}};
  return unmapped;
}

void StackResolver::update_jit_names(const Record& record, ProcessCode& code,
                                     ProcessAddress address) {
  const Duration age = code.jit_read_at ? record.time - *code.jit_read_at : Duration::max();
  bool has_changed = false;
  if (age > kJitMapMaxAge ||
      (age > kJitMapMinAge && (code.jit_dump || code.jit.name_at(address).empty()))) {
    code.jit_read_at = record.time;
    const std::unique_ptr<FileImage> map = binaries_.files().jit_map(record.pid);
    has_changed = map && code.jit.update(*map);
    FileImages dumps = code.jit_dump
                           ? binaries_.files().candidates(record.pid, code.jit_dump_path, 0)
                           : FileImages();
    if (!dumps.empty()) code.jit_dump->reopen(std::move(dumps.front()));
  }
  if (code.jit_dump) has_changed |= code.jit_dump->advance_to(record.time);
  if (!has_changed) return;
  code.jit_names.clear();
  forget_stacks();
}

const AddressNames& StackResolver::jit_names(const Record& record, ProcessCode& code,
                                             ProcessAddress address) {
  update_jit_names(record, code, address);
  AddressNames& names = code.jit_names[address];
  if (!names.frames.empty()) return names;
  JitDump::Place place = code.jit_dump ? code.jit_dump->place_at(raw(address)) : JitDump::Place{};
  if (place.name.empty()) place.name = code.jit.sample_at(address);
  if (place.name.empty() && code.jit.has_dropped_names()) builder_.warn(kJitNamesDropped);
  const Function function = jit_function(place);
  names.frames = {{jit_functions_.intern(view(function)), place.line}};
  if (place.name.empty()) names.offset = FileOffset{raw(address)};
  return names;
}

FunctionId StackResolver::function_in_builder(const Function* function) {
  const auto [copy, added] = functions_in_builder_.try_emplace(function);
  if (added) copy->second = builder_.function(view(*function));
  return copy->second;
}

void StackResolver::add_locations(const AddressNames& names) {
  const auto [mapping, added] = mappings_in_builder_.try_emplace(names.mapping);
  if (added) mapping->second = builder_.mapping(*names.mapping);
  for (const AddressNames::Frame& frame : names.frames) {
    locations_.push_back(builder_.location({.function = function_in_builder(frame.function),
                                            .line = frame.line,
                                            .mapping = mapping->second,
                                            .address = raw(names.offset),
                                            .inlined = &frame != names.frames.data()}));
  }
}

StackId StackResolver::push(StackId stack, const AddressNames& names) {
  if (names.mapping == nullptr && names.offset != FileOffset{}) {
    // Compiled code without a name keeps its address, for `with_late_jit_names`.
    return builder_.stack(
        stack, builder_.location(
                   {.function = function_in_builder(names.frames[0].function),
                    .mapping = builder_.mapping({.path = fmt::format("/tmp/perf-{}.map", pid_)}),
                    .address = raw(names.offset)}));
  }
  if (names.mapping == nullptr) {
    for (const auto& [function, line] : names.frames)
      stack = builder_.stack(stack, function_in_builder(function), line);
    return stack;
  }
  const auto [first, added] = addresses_in_builder_.try_emplace(&names, locations_.size());
  if (added) add_locations(names);
  for (const LocationId location :
       std::span(locations_).subspan(first->second, names.frames.size())) {
    stack = builder_.stack(stack, location);
  }
  return stack;
}

}  // namespace stackwire::native
