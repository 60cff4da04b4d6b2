#include "profile/native/elf/elf_file.h"

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>

#include "profile/native/records/perf_record.h"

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

/// Returns the new content. libdw would decompress every section itself, but zlib at a third of
/// this speed, and zstd only from version 0.189.
std::unique_ptr<std::string> decompress(Elf* elf, const ElfFile::Section& section) {
  constexpr GElf_Word kCompressZstd = 2;
  GElf_Chdr compression;
  GElf_Shdr header;
  if (gelf_getchdr(section.handle, &compression) == nullptr ||
      gelf_getshdr(section.handle, &header) == nullptr) {
    return nullptr;
  }
  const auto hide = [&] {
    header.sh_type = SHT_NOBITS;
    gelf_update_shdr(section.handle, &header);
    return nullptr;
  };
  // Where variables are, and what macros say, is of no use here.
  if (section.name.starts_with(".debug_loc") || section.name.starts_with(".debug_mac"))
    return hide();
  Elf_Data* data = elf_getdata(section.handle, nullptr);
  const std::string_view packed = section.content.substr(
      std::min(gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT), section.content.size()));
  // No real section shrinks ten-thousandfold, and a forged size should not be allocated.
  if (data == nullptr || compression.ch_size > std::min(kMaxSectionBytes, packed.size() * 10'000)) {
    return hide();
  }
  auto plain = std::make_unique<std::string>(compression.ch_size, '\0');
  const bool whole = compression.ch_type == kCompressZstd
                         ? ZSTD_decompress(plain->data(), plain->size(), packed.data(),
                                           packed.size()) == plain->size()
                         : inflate_into(*plain, packed);
  if (!whole) return hide();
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

std::unique_ptr<ElfFile> ElfFile::open(Bytes bytes) {
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  auto file = std::make_unique<ElfFile>();
  file->elf_.reset(elf_memory(const_cast<char*>(bytes.data.data()), bytes.data.size()));
  file->bytes_ = std::move(bytes);
  GElf_Ehdr header;
  if (gelf_getehdr(file->handle(), &header) == nullptr || header.e_ident[EI_DATA] != ELFDATA2LSB) {
    return nullptr;
  }
  file->arch_ = arch_of_machine(header.e_machine);
  file->entry_point_ = LinkAddress{header.e_entry & traits_of(file->arch_).code_mask};
  const void* id = nullptr;
  if (const ssize_t size = dwelf_elf_gnu_build_id(file->handle(), &id); size > 0) {
    file->build_id_ = to_hex({static_cast<const char*>(id), static_cast<std::size_t>(size)});
  }
  file->read_tables();
  return file;
}

std::string_view ElfFile::slice(std::uint64_t offset, std::uint64_t size) const {
  return offset <= content().size() ? content().substr(offset, size) : std::string_view{};
}

void ElfFile::read_tables() {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(handle(), i, &segment) != nullptr; ++i) {
    segments_.push_back({segment.p_type, (segment.p_flags & PF_X) != 0,
                         FileOffset{segment.p_offset}, LinkAddress{segment.p_vaddr},
                         slice(segment.p_offset, segment.p_filesz)});
  }
  std::size_t names = 0;
  elf_getshdrstrndx(handle(), &names);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(handle(), section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) continue;
    const char* name = elf_strptr(handle(), names, header.sh_name);
    sections_.push_back({name != nullptr ? name : "", header.sh_type, LinkAddress{header.sh_addr},
                         (header.sh_flags & SHF_EXECINSTR) != 0,
                         slice(header.sh_offset, header.sh_type == SHT_NOBITS ? 0 : header.sh_size),
                         section});
  }
}

const ElfFile::Section* ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() || found->content.empty() ? nullptr : &*found;
}

std::optional<LinkAddress> ElfFile::link_address(FileOffset offset) const {
  for (const Segment& segment : segments_) {
    const std::uint64_t into = raw(offset) - raw(segment.offset);
    if (segment.type == PT_LOAD && segment.executable && into < segment.content.size()) {
      return LinkAddress{raw(segment.address) + into};
    }
  }
  return std::nullopt;
}

std::string_view ElfFile::bytes_at(LinkAddress address) const {
  for (const Segment& segment : segments_) {
    const std::uint64_t into = raw(address) - raw(segment.address);
    if (segment.type == PT_LOAD && into < segment.content.size())
      return segment.content.substr(into);
  }
  return {};
}

std::pair<LinkAddress, std::string_view> ElfFile::segment(std::uint32_t type) const {
  const auto found = std::ranges::find(segments_, type, &Segment::type);
  if (found == segments_.end()) return {};
  return {found->address, found->content};
}

Dwarf* ElfFile::dwarf() {
  if (!dwarf_) {
    for (const Section& section : sections_) {
      if (auto plain = decompress(handle(), section)) decompressed_.push_back(std::move(plain));
    }
    dwarf_.emplace(dwarf_begin_elf(handle(), DWARF_C_READ, nullptr));
  }
  return dwarf_->get();
}

}  // namespace stackwire::native
