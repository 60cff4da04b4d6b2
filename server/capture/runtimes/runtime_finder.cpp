#include "server/capture/runtimes/runtime_finder.h"

#include <algorithm>

#include "profile/native/symbols/elf_symbols.h"
#include "server/capture/runtimes/java_sources.h"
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
  // Searching the names first spares nearly all files the reading of their symbols.
  const std::string_view names = elf.read(elf.section(".dynstr"));
  for (const ScriptRuntime& runtime : runtimes::all_runtimes()) {
    if (names.find(runtime.exported_name) != std::string_view::npos &&
        std::ranges::count(exported_symbols(elf), runtime.exported_name, &Symbol::name) > 0)
      return &runtime;
  }
  return nullptr;
}

std::vector<AddressRange> code_in_files(int pid) {
  std::vector<AddressRange> ranges;
  for (const procfs::Map& map : procfs::executable_maps(pid)) {
    if (map.inode != 0 || map.path == "[vdso]") ranges.push_back({map.start, map.end});
  }
  return ranges;
}

LoadedBinary as_loaded(const MappedElf& file, int pid, const procfs::Map& map) {
  LoadedBinary binary{.path = map.path, .arch = kHostArch, .code = {map.start, map.end}};
  binary.list_exports = [file, symbols = exported_symbols(*file.elf)](std::string_view prefix) {
    std::vector<LoadedBinary::Export> found;
    for (const Symbol& symbol : symbols) {
      if (symbol.name.starts_with(prefix)) found.push_back(file.place(symbol));
    }
    return found;
  };
  binary.find_unexported = [file](std::string_view name) {
    const std::optional<Symbol> found = find_symbol(*file.elf, name);
    return found ? file.place(*found) : LoadedBinary::Export{};
  };
  binary.list_code_in_files = [pid] { return code_in_files(pid); };
  binary.locate_source = JavaSources(pid);
  return binary;
}

}  // namespace

std::optional<std::uint64_t> load_bias(const ElfFile& elf, const procfs::Map& map) {
  // A mapping is rounded to whole pages, so only its middle is sure to lie in the segment.
  const std::uint64_t half = (map.end - map.start) / 2;
  const std::optional<LinkAddress> middle = elf.link_address(FileOffset{map.offset + half});
  if (!middle) return std::nullopt;
  return map.start + half - raw(*middle);
}

std::optional<runtimes::FoundRuntime> RuntimeFinder::find(int pid, std::vector<procfs::Map> maps) {
  std::erase_if(maps, [](const procfs::Map& map) { return map.inode == 0; });
  // V8 maps a part of its library a second time, at an address that says nothing about the rest.
  std::ranges::stable_sort(maps, std::greater(),
                           [](const procfs::Map& map) { return map.end - map.start; });
  if (known_files_.size() >= kMaxKnownFiles) known_files_.clear();
  for (const procfs::Map& map : maps) {
    const auto known = known_files_.find({map.path, map.inode});
    if (known != known_files_.end() && known->second == nullptr) continue;
    const std::optional<MappedElf> file = open_mapped_elf(*files_, pid, map);
    if (!file) continue;
    const ScriptRuntime* runtime =
        known != known_files_.end() ? known->second : runtime_exported_by(*file->elf);
    known_files_[{map.path, map.inode}] = runtime;
    if (runtime != nullptr) return runtimes::FoundRuntime{runtime, as_loaded(*file, pid, map)};
  }
  return std::nullopt;
}

}  // namespace stackwire::native
