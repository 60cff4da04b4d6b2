#include <elfutils/libdwelf.h>
#include <fmt/core.h>
#include <lzma.h>
#include <zlib.h>
#include <filesystem>

#include "profile/base/text.h"
#include "profile/native/elf/elf_file.h"

// gdb's rules for where debug files lie:
// https://sourceware.org/gdb/current/onlinedocs/gdb.html/Separate-Debug-Files.html
namespace stackwire::native {
namespace {

std::vector<std::string> places_by_build_id(const std::string& id) {
  if (id.size() <= 2) return {};
  return {fmt::format("/usr/lib/debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2))};
}

std::unique_ptr<ElfFile> first_among(FileImages images, const auto& belongs) {
  for (std::unique_ptr<FileImage>& image : images) {
    std::unique_ptr<ElfFile> elf = ElfFile::open(std::move(image));
    if (elf && belongs(*elf)) return elf;
  }
  return nullptr;
}

struct WantedFile {
  FileAccess::Part part;
  std::string build_id;
  std::vector<std::string> places;
};

std::unique_ptr<ElfFile> first_that_belongs(const WantedFile& wanted, int pid,
                                            const FileAccess& files, const auto& belongs) {
  for (const std::string& place : wanted.places) {
    if (auto elf = first_among(files.named_files(pid, place), belongs)) return elf;
  }
  return wanted.build_id.empty()
             ? nullptr
             : first_among(files.by_build_id(wanted.part, wanted.build_id), belongs);
}

}  // namespace

std::unique_ptr<ElfFile> find_binary(const std::string& path, const std::string& build_id,
                                     const FileAccess& files) {
  if (build_id.empty()) return nullptr;
  return first_that_belongs(
      {FileAccess::Part::binary, build_id, {path}}, 0, files,
      [&](const ElfFile& elf) { return elf.build_id().starts_with(build_id); });
}

std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& binary) {
  // https://sourceware.org/gdb/current/onlinedocs/gdb.html/MiniDebugInfo.html
  constexpr std::size_t kMostBytes = std::size_t{256} << 20;
  const std::string_view packed = binary.read(binary.section(".gnu_debugdata"));
  // The buffer API cannot tell the size beforehand, so the room is doubled until it is enough.
  for (std::size_t room = 8 * packed.size(); room > 0 && room <= kMostBytes; room *= 2) {
    std::string plain(room, '\0');
    std::uint64_t memory_limit = kMostBytes;
    std::size_t read = 0;
    std::size_t written = 0;
    const lzma_ret status = lzma_stream_buffer_decode(
        &memory_limit, 0, nullptr, reinterpret_cast<const std::uint8_t*>(packed.data()), &read,
        packed.size(), reinterpret_cast<std::uint8_t*>(plain.data()), &written, room);
    if (status == LZMA_BUF_ERROR) continue;
    if (status != LZMA_OK) break;
    plain.resize(written);
    plain.shrink_to_fit();
    return ElfFile::open(std::make_unique<FileImage>(Bytes::from(std::move(plain))));
  }
  return nullptr;
}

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
  return first_that_belongs(
      {FileAccess::Part::debug_file, id, places}, pid, files, [&](const ElfFile& debug) {
        if (!id.empty()) return debug.build_id() == id;
        const std::string_view content = debug.image().extent();
        return debug.image().copy_in(content) &&
               crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size()) ==
                   checksum;
      });
}

std::unique_ptr<ElfFile> find_alt_debug_file(const ElfFile& debug, const std::string& path, int pid,
                                             const FileAccess& files) {
  // The link holds a path, a NUL and the build id.
  const std::string_view link = debug.alt_link();
  const std::size_t end = link.find('\0');
  if (end == std::string_view::npos) return nullptr;
  const std::string id = to_hex(link.substr(end + 1));
  std::vector<std::string> places = places_by_build_id(id);
  // A relative link starts at the debug file, which is the binary itself or mirrors its folder.
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  for (const std::filesystem::path& start :
       {folder, folder / ".debug", "/usr/lib/debug" / folder.relative_path()})
    places.push_back((start / link.substr(0, end)).lexically_normal());
  return first_that_belongs({FileAccess::Part::debug_file, id, places}, pid, files,
                            [&](const ElfFile& alt) { return alt.build_id() == id; });
}

}  // namespace stackwire::native
