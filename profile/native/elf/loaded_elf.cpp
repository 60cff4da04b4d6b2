#include "profile/native/elf/loaded_elf.h"

#include <dwarf.h>
#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <vector>

#include "profile/native/machine/byte_reader.h"

namespace stackwire::native {
namespace {

class ElfRebuilder {
 public:
  explicit ElfRebuilder(const ProcessMemory& memory) : memory_(memory) {}

  std::optional<std::string> rebuild(std::uint64_t start) && {
    if (!read_headers(start) || !copy_segments(start)) return std::nullopt;
    add_section(".shstrtab", {.sh_type = SHT_STRTAB});
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type == PT_GNU_EH_FRAME) add_unwind_tables(segment);
      if (segment.p_type == PT_NOTE) {
        add_loaded_section(".note", segment.p_vaddr, segment.p_filesz,
                           {.sh_type = SHT_NOTE, .sh_addralign = segment.p_align});
      } else if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
        add_loaded_section(".text", segment.p_vaddr, segment.p_filesz,
                           {.sh_type = SHT_PROGBITS, .sh_flags = SHF_EXECINSTR});
      }
    }
    add_symbols(read_dynamic_section());
    append_headers();
    return std::move(file_);
  }

 private:
  using DynamicValues = std::map<std::int64_t, std::uint64_t>;
  static constexpr std::uint64_t kMaxFileBytes = std::uint64_t{1} << 30;
  static constexpr std::uint16_t kMaxSegments = 256;
  static constexpr std::uint16_t kSectionOfNames = 1;

  bool read_headers(std::uint64_t start) {
    header_ = memory_.value<Elf64_Ehdr>(start).value_or(Elf64_Ehdr{});
    if (std::memcmp(header_.e_ident, ELFMAG, SELFMAG) != 0 ||
        header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_phnum > kMaxSegments) {
      return false;
    }
    for (std::size_t i = 0; i < header_.e_phnum; ++i) {
      const auto segment =
          memory_.value<Elf64_Phdr>(start + header_.e_phoff + i * sizeof(Elf64_Phdr));
      if (!segment) return false;
      segments_.push_back(*segment);
    }
    const auto first = std::ranges::find(segments_, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
    if (first == segments_.end()) return false;
    bias_ = start - (first->p_vaddr - first->p_offset);
    return true;
  }

  /// The file is no longer than what the process has mapped, whatever its headers claim.
  bool copy_segments(std::uint64_t start) {
    std::uint64_t size = sizeof header_;
    std::uint64_t total = 0;
    for (Elf64_Phdr& segment : segments_) {
      if (segment.p_type != PT_LOAD) continue;
      const std::uint64_t address = bias_ + segment.p_vaddr;
      // patchelf adds a writable segment after the debug information, which is not loaded.
      if ((segment.p_flags & PF_W) != 0)
        segment.p_offset = std::min(segment.p_offset, address - start);
      if (segment.p_filesz == 0) {
        segment.p_offset = 0;
        continue;
      }
      total += segment.p_filesz;
      if (std::max({segment.p_offset, segment.p_filesz, total}) > kMaxFileBytes ||
          address < start || segment.p_offset > address - start ||
          !memory_.value<char>(address + segment.p_filesz - 1)) {
        return false;
      }
      size = std::max(size, segment.p_offset + segment.p_filesz);
    }
    file_.resize(size);
    return std::ranges::all_of(segments_, [&](const Elf64_Phdr& segment) {
      return segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0 || copy(segment);
    });
  }

  bool copy(const Elf64_Phdr& segment) {
    return memory_.fill(bias_ + segment.p_vaddr,
                        std::span(file_).subspan(segment.p_offset, segment.p_filesz));
  }

  [[nodiscard]] const Elf64_Phdr* segment_at(std::uint64_t address) const {
    const auto found = std::ranges::find_if(segments_, [&](const Elf64_Phdr& segment) {
      return segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz;
    });
    return found == segments_.end() ? nullptr : &*found;
  }

  /// The bytes from a link address to the end of its segment.
  [[nodiscard]] std::string_view bytes_from(std::uint64_t address) const {
    const Elf64_Phdr* segment = segment_at(address);
    if (segment == nullptr) return {};
    return std::string_view(file_)
        .substr(segment->p_offset, segment->p_filesz)
        .substr(address - segment->p_vaddr);
  }

  void add_section(std::string_view name, Elf64_Shdr section) {
    section.sh_name = names_.size();
    names_.append(name).push_back('\0');
    sections_.push_back(section);
  }

  void add_loaded_section(std::string_view name, std::uint64_t address, std::uint64_t size,
                          Elf64_Shdr section) {
    const std::string_view bytes = bytes_from(address).substr(0, size);
    section.sh_flags |= SHF_ALLOC;
    section.sh_addr = address;
    section.sh_offset = bytes.empty() ? 0 : bytes.data() - file_.data();
    section.sh_size = bytes.size();
    add_section(name, section);
  }

  void add_unwind_tables(const Elf64_Phdr& index) {
    // The index begins with its version, three encodings and the address of `.eh_frame`, which
    // has its own terminator.
    const std::string_view bytes = bytes_from(index.p_vaddr);
    if (load<std::uint8_t>(bytes, 1) != (DW_EH_PE_pcrel | DW_EH_PE_sdata4)) return;
    const std::uint64_t frames = index.p_vaddr + 4 + load<std::int32_t>(bytes, 4).value_or(0);
    add_loaded_section(".eh_frame_hdr", index.p_vaddr, index.p_filesz, {.sh_type = SHT_PROGBITS});
    add_loaded_section(".eh_frame", frames, UINT64_MAX, {.sh_type = SHT_PROGBITS});
  }

  [[nodiscard]] DynamicValues read_dynamic_section() const {
    constexpr std::uint64_t kMostBytes = 64 << 10;
    DynamicValues values;
    const auto segment = std::ranges::find(segments_, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    if (segment == segments_.end()) return values;
    const std::string entries =
        memory_.bytes(bias_ + segment->p_vaddr, std::min(segment->p_filesz, kMostBytes))
            .value_or("");
    for (std::size_t at = 0; const auto entry = load<Elf64_Dyn>(entries, at); at += sizeof *entry) {
      if (entry->d_tag == DT_NULL) break;
      values[entry->d_tag] = entry->d_un.d_val;
    }
    // glibc's loader adds the bias to these addresses, and musl's does not.
    for (auto& [tag, value] : values) {
      const bool is_table =
          tag == DT_SYMTAB || tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH;
      if (is_table && segment_at(value) == nullptr) value -= bias_;
    }
    return values;
  }

  /// Only the hash table tells how long the symbol table is.
  [[nodiscard]] std::uint64_t count_symbols(DynamicValues& dynamic) const {
    if (dynamic.contains(DT_HASH))
      return load<std::uint32_t>(bytes_from(dynamic[DT_HASH]), 4).value_or(0);
    ByteReader table(bytes_from(dynamic[DT_GNU_HASH]));
    const std::uint32_t bucket_count = table.u32();
    const std::uint32_t first_hashed = table.u32();
    const std::uint32_t filter_words = table.u32();
    table.skip(4 + std::uint64_t{8} * filter_words);
    std::uint64_t last = 0;
    for (ByteReader buckets(table.bytes(bucket_count, 4)); !buckets.rest().empty();)
      last = std::max<std::uint64_t>(last, buckets.u32());
    if (last < first_hashed) return first_hashed;
    // The lowest bit of a hash marks the end of its bucket's chain.
    for (table.skip(last - first_hashed, 4); table.ok() && (table.u32() & 1) == 0;) ++last;
    return last + 1;
  }

  void add_symbols(DynamicValues dynamic) {
    if (!dynamic.contains(DT_SYMTAB)) return;
    // patchelf, which conda and Python's wheels use, moves these tables to a writable segment.
    for (const std::int64_t tag : {DT_SYMTAB, DT_STRTAB, DT_HASH, DT_GNU_HASH}) {
      const Elf64_Phdr* segment = dynamic.contains(tag) ? segment_at(dynamic[tag]) : nullptr;
      if (segment != nullptr && (segment->p_flags & PF_W) != 0 && !copy(*segment)) return;
    }
    const auto strings = static_cast<Elf64_Word>(sections_.size());
    add_loaded_section(".dynstr", dynamic[DT_STRTAB], dynamic[DT_STRSZ], {.sh_type = SHT_STRTAB});
    add_loaded_section(
        ".dynsym", dynamic[DT_SYMTAB], count_symbols(dynamic) * sizeof(Elf64_Sym),
        {.sh_type = SHT_DYNSYM, .sh_link = strings, .sh_entsize = sizeof(Elf64_Sym)});
    const Elf64_Shdr& table = sections_.back();
    for (std::uint64_t at = 0; at + sizeof(Elf64_Sym) <= table.sh_size; at += sizeof(Elf64_Sym)) {
      Elf64_Sym symbol = load<Elf64_Sym>(file_, table.sh_offset + at).value_or(Elf64_Sym{});
      if (symbol.st_shndx == SHN_UNDEF) continue;
      symbol.st_shndx = code_section_at(symbol.st_value);
      std::memcpy(&file_[table.sh_offset + at], &symbol, sizeof symbol);
    }
  }

  /// Symbols have the numbers of the original sections, which must be replaced.
  [[nodiscard]] std::uint16_t code_section_at(std::uint64_t address) const {
    const auto found = std::ranges::find_if(sections_, [&](const Elf64_Shdr& section) {
      return (section.sh_flags & SHF_EXECINSTR) != 0 && address - section.sh_addr < section.sh_size;
    });
    return found == sections_.end() ? SHN_ABS
                                    : static_cast<std::uint16_t>(found - sections_.begin());
  }

  void append_headers() {
    sections_[kSectionOfNames].sh_offset = file_.size();
    sections_[kSectionOfNames].sh_size = names_.size();
    file_ += names_;
    file_.resize((file_.size() + 7) / 8 * 8);
    header_.e_phoff = file_.size();
    file_.append(reinterpret_cast<const char*>(segments_.data()),
                 segments_.size() * sizeof(Elf64_Phdr));
    header_.e_shoff = file_.size();
    header_.e_shentsize = sizeof(Elf64_Shdr);
    header_.e_shnum = static_cast<std::uint16_t>(sections_.size());
    header_.e_shstrndx = kSectionOfNames;
    file_.append(reinterpret_cast<const char*>(sections_.data()),
                 sections_.size() * sizeof(Elf64_Shdr));
    std::memcpy(file_.data(), &header_, sizeof header_);
  }

  const ProcessMemory& memory_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;
  std::uint64_t bias_ = 0;
  std::string file_;
  std::vector<Elf64_Shdr> sections_ = {Elf64_Shdr{}};
  std::string names_ = std::string(1, '\0');
};

}  // namespace

std::optional<std::string> rebuild_loaded_elf(const ProcessMemory& memory, std::uint64_t start) {
  return ElfRebuilder(memory).rebuild(start);
}

}  // namespace stackwire::native
