#include "profile/native/resolve/stack_resolver.h"
#include "profile/native/resolve/code_with_runtime.h"

#include <fmt/format.h>
#include <algorithm>
#include <ranges>

namespace stackwire::native {
namespace {

/// A runtime's map is read again this often while it is sampled, and sooner if a name is missing.
constexpr Duration kJitMapMaxAge = std::chrono::milliseconds(250);
constexpr Duration kJitMapMinAge = std::chrono::milliseconds(10);
constexpr DiagnosticKind kJitNamesDropped{
    "jit_names_dropped",
    "A perf map or a jitdump has more names than are kept, so some compiled code is shown as "
    "[jit]."};

SplicedFrame as_spliced(const WalkedFrame& frame) { return {frame.address}; }
SplicedFrame as_spliced(const SplicedFrame& frame) { return frame; }

bool is_same_frame(const SplicedFrame& old, const WalkedFrame& now) {
  return old.address == now.address && old.function == nullptr;
}

bool is_same_frame(const SplicedFrame& old, const SplicedFrame& now) {
  return old.address == now.address && old.function == now.function && old.line == now.line &&
         old.column == now.column && old.inlined == now.inlined;
}

}  // namespace

void StackResolver::splice_script_frames(const SampleRecord& taken, const WalkedStack& walked,
                                         ProcessCode& code) {
  spliced_.frames.clear();
  spliced_.truncated = walked.truncated;
  spliced_.lacks_script_frames = false;
  spliced_.task_name.clear();
  CodeWithRuntime with_runtime(code.memory, taken.splicer.get());
  taken.splicer->splice({walked.user_frames, taken.stack, walked.truncated, with_runtime},
                        spliced_);
  if (spliced_.lacks_script_frames) builder_.lose(loss::kScriptFramesUnread);
}

StackResolver::LastStack& StackResolver::last_stack_of(const Record& record, bool truncated,
                                                       const ProcessCode& code) {
  LastStack& last = last_stacks_[static_cast<std::uint32_t>(record.tid) % last_stacks_.size()];
  // Code that a jitdump describes can change between two samples at one address.
  if (code.jit_dump || last.generation != generation_ || last.pid != record.pid ||
      last.truncated != truncated) {
    last = {generation_, record.pid, truncated};
  }
  return last;
}

template <class Frame>
StackId StackResolver::name_frames(const Record& record, const std::vector<Frame>& frames,
                                   ProcessCode& code, LastStack& last) {
  auto [known, next] = std::ranges::mismatch(
      last.frames, std::views::reverse(frames),
      [](const LastStack::Frame& old, const Frame& now) { return is_same_frame(old.frame, now); });
  last.frames.erase(known, last.frames.end());
  StackId stack =
      last.frames.empty() ? builder_.stack({}, last.truncated) : last.frames.back().stack;
  for (; next != frames.rend(); ++next) {
    const SplicedFrame frame = as_spliced(*next);
    if (frame.function == nullptr) {
      stack = push(stack, user_names(record, code, frame.address));
    } else {
      const FunctionId function = builder_.function(view(*frame.function));
      stack = builder_.stack(stack, builder_.location({.function = function,
                                                       .line = frame.line,
                                                       .column = frame.column,
                                                       .inlined = frame.inlined}));
    }
    last.frames.push_back({frame, stack});
  }
  return stack;
}

Sample StackResolver::resolve(const Record& record, const WalkedStack& walked, ProcessCode& code) {
  const auto& taken = std::get<SampleRecord>(record.body);
  Sample sample{.time = record.time, .repaired = walked.repaired};
  pid_ = record.pid;
  spliced_.thread_name.clear();
  // The map may have changed since the last batch, and the frames may all be cached.
  if (code.jit_read_at && std::exchange(code.jit_batch, batch_) != batch_) {
    code.jit_read_at.reset();
    forget_stacks();
  }
  if (code.jit.advance_to(record.time)) forget_jit_names(code);
  if (taken.splicer) {
    splice_script_frames(taken, walked, code);
    LastStack& last = last_stack_of(record, spliced_.truncated, code);
    sample.stack = name_frames(record, spliced_.frames, code, last);
    last.splicer = taken.splicer;
    sample.labels = builder_.with_label(sample.labels, kTaskKey, spliced_.task_name);
  } else {
    sample.stack = name_frames(record, walked.user_frames, code,
                               last_stack_of(record, walked.truncated, code));
  }

  const Function* caller = nullptr;
  for (const ProcessAddress address : std::views::reverse(walked.kernel_frames)) {
    // Without symbols every kernel frame is "[kernel]", so a frame equal to its caller is left out.
    const AddressNames& names = kernel_names(address);
    if (std::exchange(caller, names.frames[0].function) != names.frames[0].function)
      sample.stack = push(sample.stack, names);
  }
  return sample;
}

StackId StackResolver::resolve(const Record& record, const SuspendedTask& task, ProcessCode& code) {
  pid_ = record.pid;
  spliced_.frames.clear();
  for (const auto& [address, function, line, inlined] : task.frames)
    spliced_.frames.push_back({address, function.get(), line, inlined});
  LastStack none{.truncated = task.truncated};
  return name_frames(record, spliced_.frames, code, none);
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
    code.jit_batch = batch_;
    const JitFile map = binaries_.files().jit_map(record.pid);
    has_changed = map.image && code.jit.update(*map.image);
    JitFile dump =
        code.jit_dump ? binaries_.files().jit_dump(record.pid, code.jit_dump_path) : JitFile();
    if (dump.image) code.jit_dump->reopen(std::move(dump.image));
    if (map.why_ignored) builder_.warn(*map.why_ignored);
    if (dump.why_ignored) builder_.warn(*dump.why_ignored);
  }
  if (code.jit_dump) has_changed |= code.jit_dump->advance_to(record.time);
  if (!has_changed) return;
  code.jit.advance_to(record.time);
  forget_jit_names(code);
}

void StackResolver::forget_jit_names(ProcessCode& code) {
  code.jit_names.clear();
  forget_stacks();
}

const AddressNames& StackResolver::jit_names(const Record& record, ProcessCode& code,
                                             ProcessAddress address) {
  update_jit_names(record, code, address);
  AddressNames& names = code.jit_names[address];
  if (!names.frames.empty()) return names;
  const JitDump::Place place =
      code.jit_dump ? code.jit_dump->place_at(raw(address)) : JitDump::Place{};
  std::vector<std::string_view> in_map;
  if (place.name.empty()) {
    code.jit.note_sample(address);
    in_map = code.jit.possible_names(address);
  }
  const bool is_unnamed = place.name.empty() && in_map.empty();
  if (is_unnamed &&
      (code.jit.has_dropped_names() || (code.jit_dump && code.jit_dump->has_dropped_names())))
    builder_.warn(kJitNamesDropped());
  Function function = in_map.empty() ? jit_function(place) : jit_function_among(in_map);
  // A runtime that writes a perf map leaves only a few stubs out of it, and needs no advice.
  if (const std::string_view runtime = is_unnamed ? code.memory.unread_jit() : "";
      !runtime.empty() && !code.jit_dump && !binaries_.files().jit_map(record.pid).image)
    function.library = runtime;
  names.frames = {{jit_functions_.intern(view(function)), place.line}};
  if (is_unnamed) names.offset = FileOffset{raw(address)};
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
