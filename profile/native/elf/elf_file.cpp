#include "profile/native/elf/elf_file.h"

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <libdeflate.h>
#include <zstd.h>

#include <dwarf.h>
#include <algorithm>

#include "profile/base/text.h"
#include "profile/native/machine/byte_reader.h"

namespace stackwire::native {
namespace {

constexpr std::uint64_t kMaxSectionBytes = std::uint64_t{4} << 30;

Arch arch_of_machine(int machine) {
  if (machine == EM_X86_64) return Arch::x86_64;
  if (machine == EM_AARCH64) return Arch::aarch64;
  return machine == EM_ARM ? Arch::arm : Arch::unknown;
}

bool inflate_into(std::string& plain, std::string_view packed) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return inflater &&
         libdeflate_zlib_decompress(inflater.get(), packed.data(), packed.size(), plain.data(),
                                    plain.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

/// This replaces libdw's out-of-memory handler, which exits the process.
__attribute__((noreturn)) void throw_bad_alloc() { throw std::bad_alloc(); }

/// Makes libdw ignore a section.
void hide(const ElfFile::Section& section) {
  GElf_Shdr header;
  if (gelf_getshdr(section.handle, &header) == nullptr) return;
  header.sh_type = SHT_NOBITS;
  gelf_update_shdr(section.handle, &header);
}

/// Points libelf at the plain content of an `SHF_COMPRESSED` section, and returns that content.
/// libdw can decompress it too, but is three times slower with zlib, and knows zstd only from
/// version 0.189.
std::unique_ptr<std::string> decompress(Elf* elf, const ElfFile::Section& section,
                                        GElf_Shdr header) {
  constexpr GElf_Word kCompressZstd = 2;  // ELFCOMPRESS_ZSTD, which older headers lack.
  GElf_Chdr compression;
  if (gelf_getchdr(section.handle, &compression) == nullptr) return nullptr;
  Elf_Data* data = elf_getdata(section.handle, nullptr);
  const std::string_view packed = section.extent.substr(
      std::min(gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT), section.extent.size()));
  // No real section compresses ten-thousandfold, so such a size is damage and is not allocated.
  if (data == nullptr || compression.ch_size > std::min(kMaxSectionBytes, packed.size() * 10'000)) {
    return nullptr;
  }
  auto plain = std::make_unique<std::string>(compression.ch_size, '\0');
  const bool whole = compression.ch_type == kCompressZstd
                         ? ZSTD_decompress(plain->data(), plain->size(), packed.data(),
                                           packed.size()) == plain->size()
                         : inflate_into(*plain, packed);
  if (!whole) return nullptr;
  data->d_buf = plain->data();
  data->d_type = ELF_T_BYTE;
  data->d_size = header.sh_size = plain->size();
  header.sh_flags &= ~GElf_Xword{SHF_COMPRESSED};
  gelf_update_shdr(section.handle, &header);
  return plain;
}

}  // namespace

void ElfFile::Close::operator()(Elf* elf) const { elf_end(elf); }
void ElfFile::Close::operator()(Dwarf* dwarf) const { dwarf_end(dwarf); }

/// libelf reads the section and program headers when it opens a file, so they must be located and
/// copied in before that.
template <class Header, class SectionHeader>
bool ElfFile::copy_in_header_tables() {
  const std::optional<Header> header = load<Header>(image_->extent(), 0);
  if (!header) return false;
  // A count too large for the header is in the first section's header: see elf(5), `e_shnum`.
  const auto first = load<SectionHeader>(copied(slice(header->e_shoff, sizeof(SectionHeader))), 0)
                         .value_or(SectionHeader{});
  const std::uint64_t sections =
      header->e_shnum == 0 && header->e_shoff != 0 ? first.sh_size : header->e_shnum;
  const std::uint64_t segments = header->e_phnum == PN_XNUM ? first.sh_info : header->e_phnum;
  return image_->copy_in(slice(header->e_shoff, sections * sizeof(SectionHeader))) &&
         image_->copy_in(slice(header->e_phoff, segments * sizeof(Elf64_Phdr)));
}

std::unique_ptr<ElfFile> ElfFile::open(std::unique_ptr<FileImage> image) {
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  auto file = std::make_unique<ElfFile>();
  file->image_ = std::move(image);
  const std::string_view start = file->copied(file->slice(0, sizeof(Elf64_Ehdr)));
  if (start.size() < EI_NIDENT || !start.starts_with(ELFMAG)) return nullptr;
  if (!(start[EI_CLASS] == ELFCLASS32 ? file->copy_in_header_tables<Elf32_Ehdr, Elf32_Shdr>()
                                      : file->copy_in_header_tables<Elf64_Ehdr, Elf64_Shdr>())) {
    return nullptr;
  }
  const std::string_view extent = file->image_->extent();
  file->elf_.reset(elf_memory(const_cast<char*>(extent.data()), extent.size()));
  GElf_Ehdr header;
  if (gelf_getehdr(file->handle(), &header) == nullptr || header.e_ident[EI_DATA] != ELFDATA2LSB) {
    return nullptr;
  }
  file->arch_ = arch_of_machine(header.e_machine);
  file->entry_point_ = LinkAddress{header.e_entry & traits_of(file->arch_).code_mask};
  if (!file->read_tables()) return nullptr;
  const void* id = nullptr;
  if (const ssize_t size = dwelf_elf_gnu_build_id(file->handle(), &id); size > 0) {
    file->build_id_ = to_hex({static_cast<const char*>(id), static_cast<std::size_t>(size)});
  }
  return file;
}

std::string_view ElfFile::slice(std::uint64_t offset, std::uint64_t size) const {
  const std::string_view whole = image_->extent();
  return offset <= whole.size() ? whole.substr(offset, size) : std::string_view{};
}

std::string_view ElfFile::copied(std::string_view part) const {
  return image_->copy_in(part) ? part : std::string_view{};
}

std::string_view ElfFile::read(const Section* section) const {
  return section != nullptr ? copied(section->extent) : std::string_view{};
}

bool ElfFile::read_tables() {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(handle(), i, &segment) != nullptr; ++i) {
    segments_.push_back({segment.p_type, (segment.p_flags & PF_X) != 0,
                         FileOffset{segment.p_offset}, LinkAddress{segment.p_vaddr},
                         slice(segment.p_offset, segment.p_filesz)});
    if (segment.p_type == PT_NOTE) image_->copy_in(segments_.back().extent);
  }
  std::size_t names = 0;
  elf_getshdrstrndx(handle(), &names);
  if (GElf_Shdr header; gelf_getshdr(elf_getscn(handle(), names), &header) != nullptr &&
                        !image_->copy_in(slice(header.sh_offset, header.sh_size))) {
    return false;
  }
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(handle(), section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) continue;
    const char* name = elf_strptr(handle(), names, header.sh_name);
    sections_.push_back({name != nullptr ? name : "", header.sh_type, LinkAddress{header.sh_addr},
                         (header.sh_flags & SHF_EXECINSTR) != 0,
                         slice(header.sh_offset, header.sh_type == SHT_NOBITS ? 0 : header.sh_size),
                         section, header.sh_size});
    if (header.sh_type == SHT_NOTE) read(&sections_.back());  // One of them has the build id.
  }
  return !image_->has_failed();
}

const ElfFile::Section* ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() || found->extent.empty() ? nullptr : &*found;
}

std::optional<LinkAddress> ElfFile::link_address(FileOffset offset) const {
  for (const Segment& segment : segments_) {
    const std::uint64_t into = raw(offset) - raw(segment.offset);
    if (segment.type == PT_LOAD && segment.executable && into < segment.extent.size()) {
      return LinkAddress{raw(segment.address) + into};
    }
  }
  return std::nullopt;
}

std::string_view ElfFile::bytes_at(LinkAddress address, std::size_t size) const {
  for (const Segment& segment : segments_) {
    const std::uint64_t into = raw(address) - raw(segment.address);
    if (segment.type == PT_LOAD && into < segment.extent.size())
      return copied(segment.extent.substr(into, size));
  }
  return {};
}

std::pair<LinkAddress, std::string_view> ElfFile::code_around(LinkAddress address) const {
  constexpr std::uint64_t kReach = 1 << 20;
  for (const Segment& segment : segments_) {
    const std::uint64_t into = raw(address) - raw(segment.address);
    if (segment.type != PT_LOAD || !segment.executable || into >= segment.extent.size()) continue;
    const std::uint64_t before = std::min(into, kReach);
    return {LinkAddress{raw(address) - before},
            copied(segment.extent.substr(into - before, before + kReach))};
  }
  return {};
}

std::pair<LinkAddress, std::string_view> ElfFile::segment(std::uint32_t type) const {
  const auto found = std::ranges::find(segments_, type, &Segment::type);
  if (found == segments_.end()) return {};
  return {found->address, copied(found->extent)};
}

LinkAddress ElfFile::base_address() const {
  const auto found = std::ranges::find(segments_, std::uint32_t{PT_LOAD}, &Segment::type);
  return found == segments_.end() ? LinkAddress{} : found->address;
}

bool ElfFile::read_eh_frame() const {
  if (const Section* frames = section(".eh_frame")) {
    read(section(".eh_frame_hdr"));
    return !read(frames).empty() && !image_->has_failed();
  }
  // With no section headers, libdw follows the index's segment to `.eh_frame`, which lies nearby.
  const auto index = std::ranges::find(segments_, std::uint32_t{PT_GNU_EH_FRAME}, &Segment::type);
  if (index == segments_.end()) return true;
  return std::ranges::all_of(segments_, [&](const Segment& segment) {
    const bool holds_index = raw(index->address) - raw(segment.address) < segment.extent.size();
    return !holds_index || image_->copy_in(segment.extent);
  });
}

/// Returns false if libdw should not see the section.
bool ElfFile::prepare_for_libdw(const Section& section) {
  // Names and lines need neither variables' locations, nor macros, nor the indexes by name.
  constexpr std::array<std::string_view, 6> kUnused = {
      ".debug_loc", ".debug_mac", ".debug_pub", ".debug_names", ".gdb_index", ".gnu_debugaltlink"};
  const auto starts_name = [&](std::string_view start) { return section.name.starts_with(start); };
  if (std::ranges::any_of(kUnused, starts_name)) return false;
  if (!starts_name(".debug_") && !starts_name(".zdebug_")) return true;
  GElf_Shdr header;
  if (gelf_getshdr(section.handle, &header) == nullptr) return false;
  if ((header.sh_flags & SHF_COMPRESSED) == 0) {
    const bool is_read_whole = starts_name(".zdebug_") || section.name == ".debug_frame";
    return is_read_whole ? image_->copy_in(section.extent) : image_->map_in(section.extent);
  }
  std::unique_ptr<std::string> plain =
      read(&section).empty() ? nullptr : decompress(handle(), section, header);
  if (!plain) return false;
  decompressed_.push_back(std::move(plain));
  image_->discard(section.extent);
  return true;
}

/// libdw looks for a .dwp, and for .dwo files with relative paths, beside the file that it has
/// open. So for split DWARF, libdw is given the file itself and not its image. It then reads all
/// that it needs at once.
void ElfFile::let_libdw_find_split_files() {
  std::uint8_t type = 0;
  for (Dwarf_CU* unit = nullptr; type != DW_UT_skeleton;) {
    if (dwarf_get_units(dwarf_->get(), unit, &unit, nullptr, &type, nullptr, nullptr) != 0) return;
  }
  elf_of_file_.reset(elf_begin(image_->descriptor(), ELF_C_READ, nullptr));
  Dwarf* of_file =
      elf_of_file_ ? dwarf_begin_elf(elf_of_file_.get(), DWARF_C_READ, nullptr) : nullptr;
  if (of_file == nullptr) return;
  // Here `.gnu_debugaltlink` is not hidden, and libdw would open any file that it names.
  dwarf_setalt(of_file, of_file);
  dwarf_->reset(of_file);
}

Dwarf* ElfFile::dwarf() {
  if (!dwarf_) {
    for (const Section& section : sections_) {
      if (!prepare_for_libdw(section)) hide(section);
    }
    dwarf_.emplace(image_->has_failed() ? nullptr
                                        : dwarf_begin_elf(handle(), DWARF_C_READ, nullptr));
    if (*dwarf_) let_libdw_find_split_files();
    if (*dwarf_) dwarf_new_oom_handler(dwarf_->get(), throw_bad_alloc);
  }
  return dwarf_->get();
}

std::size_t ElfFile::bytes_held() const {
  std::size_t bytes = image_->bytes_held();
  for (const auto& plain : decompressed_) bytes += plain->size();
  return bytes;
}

}  // namespace stackwire::native
