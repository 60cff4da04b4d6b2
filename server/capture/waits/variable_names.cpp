#include "server/capture/waits/variable_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "profile/native/elf/elf_file.h"
#include "profile/native/symbols/demangle.h"
#include "profile/native/symbols/elf_symbols.h"
#include "server/capture/runtimes/runtime_finder.h"
#include "server/system/procfs.h"

namespace stackwire::native {
namespace {

std::string look_up_variable(int pid, std::uint64_t address, const FileAccess& files) {
  // A file's variables follow its code, and those that start as zero are in memory with no name.
  const std::vector<procfs::Map> maps = procfs::executable_maps(pid);
  const auto backwards = std::views::reverse(maps);
  const auto code = std::ranges::find_if(
      backwards, [&](const procfs::Map& map) { return map.inode != 0 && map.start < address; });
  constexpr std::uint64_t kMaxDistance = std::uint64_t{256} << 20;
  if (code == backwards.end() || address - code->start > kMaxDistance) return "";
  for (std::unique_ptr<FileImage>& image : files.candidates(pid, code->path, code->inode)) {
    const std::unique_ptr<ElfFile> elf = ElfFile::open(std::move(image));
    const std::optional<std::uint64_t> bias = elf ? load_bias(*elf, *code) : std::nullopt;
    if (!bias) continue;
    const std::optional<Symbol> variable = find_variable(*elf, LinkAddress{address - *bias});
    if (!variable) break;
    std::string name = demangle(variable->name);
    if (name.starts_with("(anonymous namespace)::")) name.erase(0, name.find("::") + 2);
    const std::uint64_t offset = address - *bias - variable->start;
    return offset == 0 ? name : fmt::format("{}+{:#x}", name, offset);
  }
  return "";
}

}  // namespace

std::string variable_at(int pid, TaskProcess& process, std::uint64_t address,
                        const FileAccess& files) {
  // Each look-up reads the maps of the process, which take long where there are many threads.
  constexpr std::size_t kMaxLookUps = 256;
  std::map<std::uint64_t, std::string>& known = process.variable_names;
  if (const auto found = known.find(address); found != known.end()) return found->second;
  return known.size() < kMaxLookUps ? known[address] = look_up_variable(pid, address, files) : "";
}

}  // namespace stackwire::native
