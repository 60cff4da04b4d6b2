#include "server/capture/runtimes/script_readers.h"

#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "profile/base/error.h"
#include "profile/base/text.h"
#include "profile/native/symbols/elf_symbols.h"
#include "profile/runtimes/runtimes.h"
#include "server/capture/permissions/memory_refusal.h"
#include "server/capture/runtimes/java_sources.h"
#include "server/system/host_arch.h"
#include "server/system/live_memory.h"

namespace stackwire::native {
namespace {

constexpr std::size_t kMaxPlainBinaries = 10'000;

std::vector<AddressRange> code_in_files(int pid) {
  std::vector<AddressRange> ranges;
  for (const procfs::Map& map : procfs::executable_maps(pid)) {
    if (map.inode != 0 || map.path == "[vdso]") ranges.push_back({map.start, map.end});
  }
  return ranges;
}

/// Nothing unless `map` is of this file's code.
std::optional<LoadedBinary> as_loaded(const ElfFile& elf, int pid, const procfs::Map& map) {
  const std::optional<std::uint64_t> known_bias = load_bias(elf, map);
  if (!known_bias || elf.arch() != kHostArch) return std::nullopt;
  const std::uint64_t bias = *known_bias;
  LoadedBinary binary{.path = map.path, .arch = kHostArch};
  binary.find_unexported = [&elf, bias](std::string_view name) {
    const std::optional<Symbol> found = find_symbol(elf, name);
    return found ? LoadedBinary::Export{found->start + bias, found->size} : LoadedBinary::Export{};
  };
  binary.list_code_in_files = [pid] { return code_in_files(pid); };
  binary.locate_source = JavaSources(pid);
  const std::vector<Symbol> symbols = exported_symbols(elf);
  binary.exports.reserve(symbols.size());
  for (const Symbol& symbol : symbols)
    binary.exports.emplace(symbol.name, LoadedBinary::Export{symbol.start + bias, symbol.size});
  return binary;
}

std::string refused_runtime_warning(std::string_view path, std::string_view refusal) {
  return fmt::format(
      "{} is shown as machine code, because stackwire may not read the program's memory: {}",
      file_name(path), refusal);
}

/// As `runtimes::open_runtime`, but a runtime whose memory is refused is an error that says so.
/// Otherwise it would pass for one that has not started yet, or for an unknown version.
std::unique_ptr<ScriptReader> open_readable_runtime(
    int pid, const LoadedBinary& binary, const std::shared_ptr<const ProcessMemory>& memory) {
  const std::optional<std::string> refusal = memory_refusal(pid);
  try {
    std::unique_ptr<ScriptReader> reader = runtimes::open_runtime(binary, memory);
    if (!reader || !refusal) return reader;
  } catch (const Error&) {
    if (!refusal) throw;
  }
  throw Error(refused_runtime_warning(binary.path, *refusal));
}

}  // namespace

std::optional<std::uint64_t> load_bias(const ElfFile& elf, const procfs::Map& map) {
  // A mapping is rounded to whole pages, so only its middle is sure to lie in the segment.
  const std::uint64_t half = (map.end - map.start) / 2;
  const std::optional<LinkAddress> middle = elf.link_address(FileOffset{map.offset + half});
  if (!middle) return std::nullopt;
  return map.start + half - raw(*middle);
}

std::shared_ptr<const ProcessMemory> ScriptReaders::live_memory(int pid) {
  return std::make_shared<LiveMemory>(pid);
}

void ScriptReaders::note(const Record& record) {
  const auto* map = std::get_if<MapRecord>(&record.body);
  const auto* name = std::get_if<NameRecord>(&record.body);
  const bool starts_or_ends = std::holds_alternative<ForkRecord>(record.body) ||
                              std::holds_alternative<ExitRecord>(record.body);
  const bool may_bring_runtime = map != nullptr && runtimes::may_hold_runtime(map->path);
  const bool is_exec = name != nullptr && name->exec;
  if (!starts_or_ends && !may_bring_runtime && !is_exec) return;

  const std::scoped_lock lock(mutex_);
  const auto known = processes_.find(record.pid);
  if (known == processes_.end()) return;
  if (starts_or_ends && record.tid != record.pid) {
    known->second.own_tids.erase(record.tid);
  } else if (!may_bring_runtime || !known->second.reader) {
    processes_.erase(known);
  }
}

std::unique_ptr<ScriptReader> ScriptReaders::open_reader(int pid, const procfs::Map& map) {
  if (plain_binaries_.contains({map.path, map.inode})) return nullptr;
  for (std::unique_ptr<FileImage>& image : files_->candidates(pid, map.path, map.inode)) {
    const std::unique_ptr<ElfFile> elf = ElfFile::open(std::move(image));
    const std::optional<LoadedBinary> binary = elf ? as_loaded(*elf, pid, map) : std::nullopt;
    if (!binary) continue;
    if (auto reader = open_readable_runtime(pid, *binary, open_memory_(pid))) return reader;
    if (plain_binaries_.size() >= kMaxPlainBinaries) plain_binaries_.clear();
    plain_binaries_.emplace(map.path, map.inode);
    break;
  }
  return nullptr;
}

ScriptReaders::Process* ScriptReaders::process_of(int pid) {
  if (const auto known = processes_.find(pid); known != processes_.end()) return &known->second;
  std::error_code error;
  const std::string program =
      std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), error);
  std::vector<procfs::Map> maps = procfs::executable_maps(pid);
  // V8 maps a part of its library a second time, at an address that says nothing about the rest.
  std::ranges::stable_sort(maps, std::greater(),
                           [](const procfs::Map& map) { return map.end - map.start; });
  // During an exec the program is not mapped yet, and the next sample has to look again.
  if (std::ranges::count(maps, program, &procfs::Map::path) == 0) return nullptr;

  Process& process = processes_[pid];
  try {
    for (const procfs::Map& map : maps) {
      if (process.reader || (map.path != program && !runtimes::may_hold_runtime(map.path)))
        continue;
      process.reader = open_reader(pid, map);
      process.runtime_path = map.path;
    }
  } catch (const Error& reason) {
    warnings_.emplace_back(reason.what());
  }
  if (process.reader) process.has_own_pid_namespace = procfs::status_number(pid, "NSpid") != pid;
  return &process;
}

std::shared_ptr<Splicer> ScriptReaders::capture(int pid, int tid, ThreadMotion motion,
                                                const SampleRecord& sample) {
  const std::scoped_lock lock(mutex_);
  Process* process = process_of(pid);
  if (process == nullptr || !process->reader) return nullptr;
  int own_tid = tid;
  if (process->has_own_pid_namespace) {
    const auto [known, added] = process->own_tids.try_emplace(tid);
    if (added) known->second = procfs::status_number(tid, "NSpid").value_or(tid);
    own_tid = known->second;
  }
  try {
    return process->reader->capture({own_tid, motion, sample});
  } catch (const Error& reason) {
    warnings_.emplace_back(reason.what());
    process->reader.reset();
    return nullptr;
  }
}

bool ScriptReaders::needs_still_thread(int pid) {
  const std::scoped_lock lock(mutex_);
  const Process* process = process_of(pid);
  return process != nullptr && process->reader && process->reader->needs_still_thread();
}

bool ScriptReaders::is_known_to_need_still_thread(int pid) {
  const std::scoped_lock lock(mutex_);
  const auto known = processes_.find(pid);
  return known != processes_.end() && known->second.reader &&
         known->second.reader->needs_still_thread();
}

Duration ScriptReaders::longest_delay() {
  const std::scoped_lock lock(mutex_);
  const bool has_runtime = std::ranges::any_of(
      processes_, [](const auto& process) { return process.second.reader != nullptr; });
  // Any process may become one, which is noticed at its next sample.
  return std::chrono::milliseconds(has_runtime ? 4 : 20);
}

std::vector<std::string> ScriptReaders::take_warnings() {
  const std::scoped_lock lock(mutex_);
  // A process can lose the permission later, as when it changes its user. One refusal may only be
  // the exec of a set-user-id program, whose record is still to come.
  for (auto& [pid, process] : processes_) {
    if (!process.reader) continue;
    const std::optional<std::string> refusal = memory_refusal(pid);
    if (std::exchange(process.was_refused, refusal.has_value()) && refusal)
      warnings_.push_back(refused_runtime_warning(process.runtime_path, *refusal));
  }
  return std::exchange(warnings_, {});
}

}  // namespace stackwire::native
