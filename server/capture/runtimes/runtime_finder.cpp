#include "server/capture/runtimes/runtime_finder.h"

#include <elf.h>

#include <algorithm>
#include <set>

#include "profile/native/resolve/huge_pages.h"
#include "profile/native/symbols/elf_symbols.h"
#include "server/capture/runtimes/java_sources.h"
#include "server/capture/runtimes/started_jvms.h"
#include "server/system/host_arch.h"

namespace stackwire::native {
namespace {

constexpr std::size_t kMaxKnownFiles = 10'000;

/// An ELF file, and where a process has loaded it.
struct MappedElf {
  std::shared_ptr<const ElfFile> elf;
  std::uint64_t bias = 0;

  [[nodiscard]] LoadedBinary::Export place(const Symbol& symbol) const {
    return {symbol.start + bias, symbol.size, std::string(symbol.name)};
  }
};

std::optional<MappedElf> open_mapped_elf(const FileAccess& files, int pid, const procfs::Map& map) {
  for (std::unique_ptr<FileImage>& image : files.candidates(pid, map.path, map.inode)) {
    std::unique_ptr<ElfFile> elf = ElfFile::open(std::move(image));
    if (!elf || elf->arch() != kHostArch) continue;
    if (const auto bias = load_bias(*elf, map)) return MappedElf{std::move(elf), *bias};
  }
  return std::nullopt;
}

const ScriptRuntime* runtime_exported_by(const ElfFile& elf) {
  for (const ScriptRuntime& runtime : runtimes::all_runtimes()) {
    if (exports(elf, runtime.exported_name) ||
        (!runtime.section_name.empty() && elf.section(runtime.section_name) != nullptr))
      return &runtime;
  }
  return nullptr;
}

std::vector<AddressRange> code_in_files(int pid) {
  std::vector<AddressRange> ranges;
  const std::vector<procfs::Map> maps = procfs::executable_maps(pid);
  const auto was_moved = [&](std::size_t i) {
    if (i == 0 || i + 1 == maps.size()) return false;
    const procfs::Map& before = maps[i - 1];
    const procfs::Map& after = maps[i + 1];
    return before.inode != 0 && before.inode == after.inode && before.end == maps[i].start &&
           maps[i].end == after.start &&
           is_code_moved_to_huge_pages(before.end, after.start,
                                       before.offset + (before.end - before.start), after.offset);
  };
  for (std::size_t i = 0; i < maps.size(); ++i) {
    if (maps[i].inode != 0 || maps[i].path == "[vdso]" || was_moved(i))
      ranges.push_back({maps[i].start, maps[i].end});
  }
  return ranges;
}

/// The program's own exports, by name, which take the place of a library's.
using Interposed = std::map<std::string, LoadedBinary::Export, std::less<>>;

LoadedBinary as_loaded(const MappedElf& file, Interposed interposed, int pid,
                       const procfs::Map& map) {
  LoadedBinary binary{.path = map.path, .arch = kHostArch, .code = {map.start, map.end}};
  for (const ElfFile::Section& section : file.elf->sections()) {
    const std::uint64_t start = raw(section.address) + file.bias;
    if (section.name == ".bss") binary.zeroed_data = {start, start + section.size};
  }
  binary.list_exports = [file, symbols = exported_symbols(*file.elf),
                         copies = std::move(interposed)](std::string_view prefix) {
    std::vector<LoadedBinary::Export> found;
    for (const Symbol& symbol : symbols) {
      if (!symbol.name.starts_with(prefix)) continue;
      const auto copy = copies.find(symbol.name);
      found.push_back(copy != copies.end() ? copy->second : file.place(symbol));
    }
    return found;
  };
  binary.find_unexported = [file](std::string_view name) {
    const std::optional<Symbol> found = find_symbol(*file.elf, name);
    return found ? file.place(*found) : LoadedBinary::Export{};
  };
  binary.list_code_in_files = [pid] { return code_in_files(pid); };
  binary.locate_source = JavaSources(pid);
  binary.enable_option = [pid](std::uint64_t address) { return enable_jvm_option(pid, address); };
  return binary;
}

}  // namespace

std::optional<std::uint64_t> load_bias(const ElfFile& elf, const procfs::Map& map) {
  const auto bias_at = [&](std::uint64_t distance) -> std::optional<std::uint64_t> {
    const std::optional<LinkAddress> address = elf.link_address(FileOffset{map.offset + distance});
    if (!address) return std::nullopt;
    return map.start + distance - raw(*address);
  };
  // A mapping is rounded to whole pages, so its ends may lie outside the segment. For a segment
  // that is smaller than a page, so may its middle.
  constexpr std::uint64_t kLargestPage = 64 << 10;
  const std::uint64_t length = map.end - map.start;
  std::optional<std::uint64_t> bias = bias_at(length / 2);
  for (std::uint64_t at = 0; !bias && at < std::min(length, kLargestPage); at += 64)
    bias = bias_at(at);
  return bias;
}

RuntimeFinder::KnownFile RuntimeFinder::examine(int pid, const procfs::Map& map) {
  if (const auto known = known_files_.find({map.path, map.inode}); known != known_files_.end())
    return known->second;
  const std::optional<MappedElf> file = open_mapped_elf(*files_, pid, map);
  if (!file) return {};
  if (known_files_.size() >= kMaxKnownFiles) known_files_.clear();
  return known_files_[{map.path, map.inode}] = {runtime_exported_by(*file->elf),
                                                !file->elf->segment(PT_INTERP).second.empty()};
}

std::optional<runtimes::FoundRuntime> RuntimeFinder::find(int pid, std::vector<procfs::Map> maps) {
  // Only the largest mapping of each file counts. V8 maps a part of its library a second time, at
  // an address that says nothing about the rest.
  std::ranges::stable_sort(maps, std::greater(),
                           [](const procfs::Map& map) { return map.end - map.start; });
  std::set<std::string_view> paths;
  std::vector<const procfs::Map*> programs;
  const procfs::Map* holder = nullptr;
  KnownFile chosen;
  for (const procfs::Map& map : maps) {
    if (map.inode == 0 || !paths.insert(map.path).second) continue;
    const KnownFile file = examine(pid, map);
    if (file.is_program) programs.push_back(&map);
    // A program's own copy of a runtime hides that of a library.
    if (file.runtime != nullptr && (holder == nullptr || file.runtime < chosen.runtime ||
                                    (file.runtime == chosen.runtime && file.is_program))) {
      holder = &map;
      chosen = file;
    }
  }
  const std::optional<MappedElf> file =
      holder != nullptr ? open_mapped_elf(*files_, pid, *holder) : std::nullopt;
  if (!file) return std::nullopt;

  // The dynamic linker prefers a program's definitions. With a copy relocation, a library's
  // variable lives in the program, and the library's own is never used.
  Interposed interposed;
  if (chosen.is_program) programs.clear();
  for (const procfs::Map* map : programs) {
    const std::optional<MappedElf> program = open_mapped_elf(*files_, pid, *map);
    if (!program) continue;
    for (const Symbol& symbol : exported_symbols(*program->elf))
      interposed.emplace(symbol.name, program->place(symbol));
  }
  return runtimes::FoundRuntime{chosen.runtime,
                                as_loaded(*file, std::move(interposed), pid, *holder)};
}

}  // namespace stackwire::native
