#include <elfutils/libdwelf.h>
#include <fmt/core.h>
#include <zlib.h>

#include "profile/native/elf/elf_file.h"
#include "profile/native/records/perf_record.h"

// gdb's rules for where debug files lie:
// https://sourceware.org/gdb/current/onlinedocs/gdb.html/Separate-Debug-Files.html
namespace stackwire::native {
namespace {

std::vector<std::string> places_by_build_id(const std::string& id) {
  if (id.size() <= 2) return {};
  return {fmt::format("/usr/lib/debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2))};
}

std::unique_ptr<ElfFile> first_that_belongs(const std::vector<std::string>& places, int pid,
                                            const FileAccess& files, const auto& belongs) {
  for (const std::string& place : places) {
    for (std::unique_ptr<FileImage>& image : files.candidates(pid, place, 0)) {
      std::unique_ptr<ElfFile> debug = ElfFile::open(std::move(image));
      if (debug && belongs(*debug)) return debug;
    }
  }
  return nullptr;
}

}  // namespace

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& binary, const std::string& path, int pid,
                                         const FileAccess& files) {
  const std::string& id = binary.build_id();
  std::vector<std::string> places = places_by_build_id(id);
  GElf_Word checksum = 0;
  const bool has_link = !binary.read(binary.section(".gnu_debuglink")).empty();
  if (const char* link = has_link ? dwelf_elf_gnu_debuglink(binary.handle(), &checksum) : nullptr) {
    const std::string folder = path.substr(0, path.rfind('/') + 1);
    for (const std::string& under : {folder, folder + ".debug/", "/usr/lib/debug" + folder}) {
      if (under + link != path) places.push_back(under + link);
    }
  }
  return first_that_belongs(places, pid, files, [&](const ElfFile& debug) {
    if (!id.empty()) return debug.build_id() == id;
    const std::string_view content = debug.image().extent();
    return debug.image().copy_in(content) &&
           crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size()) == checksum;
  });
}

std::unique_ptr<ElfFile> find_alt_debug_file(const ElfFile& debug, int pid,
                                             const FileAccess& files) {
  // A path, a NUL, and the build id.
  const std::string_view link = debug.alt_link();
  const std::size_t end = link.find('\0');
  if (end == std::string_view::npos) return nullptr;
  const std::string id = to_hex(link.substr(end + 1));
  std::vector<std::string> places = places_by_build_id(id);
  places.emplace_back(link.substr(0, end));
  return first_that_belongs(places, pid, files,
                            [&](const ElfFile& alt) { return alt.build_id() == id; });
}

}  // namespace stackwire::native
