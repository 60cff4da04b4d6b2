#include <elfutils/libdwelf.h>
#include <fmt/core.h>
#include <zlib.h>

#include "profile/native/elf/elf_file.h"

namespace stackwire::native {

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& binary, const std::string& path, int pid,
                                         const FileAccess& files) {
  std::vector<std::string> places;
  const std::string& id = binary.build_id();
  if (id.size() > 2) {
    places.push_back(
        fmt::format("/usr/lib/debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2)));
  }
  GElf_Word checksum = 0;
  if (const char* link = dwelf_elf_gnu_debuglink(binary.handle(), &checksum)) {
    const std::string folder = path.substr(0, path.rfind('/') + 1);
    for (const std::string& under : {folder, folder + ".debug/", "/usr/lib/debug" + folder}) {
      places.push_back(under + link);
    }
  }

  const auto belongs = [&](const ElfFile& debug) {
    if (!id.empty()) return debug.build_id() == id;
    const std::string_view content = debug.content();
    return crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size()) == checksum;
  };
  for (const std::string& place : places) {
    if (place == path) continue;
    for (Bytes& bytes : files.candidates(pid, place, 0)) {
      std::unique_ptr<ElfFile> debug = ElfFile::open(std::move(bytes));
      if (debug && belongs(*debug)) return debug;
    }
  }
  return nullptr;
}

}  // namespace stackwire::native
