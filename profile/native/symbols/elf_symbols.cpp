#include "profile/native/symbols/elf_symbols.h"

#include <gelf.h>

#include <map>

#include "profile/native/machine/byte_reader.h"

namespace stackwire::native {
namespace {

/// One symbol section, with its strings.
class ElfSymbols {
 public:
  ElfSymbols(const ElfFile& elf, const ElfFile::Section& section) : elf_(elf.handle()) {
    gelf_getshdr(section.handle, &header_);
    const std::size_t strings = header_.sh_link - std::size_t{1};  // Sections count from 1.
    if (strings < elf.sections().size() && !elf.read(&elf.sections()[strings]).empty() &&
        !elf.read(&section).empty()) {
      data_ = elf_getdata(section.handle, nullptr);
    }
  }

  /// Returns false past the last symbol.
  bool read(std::size_t index, GElf_Sym& symbol) const {
    return gelf_getsym(data_, static_cast<int>(index), &symbol) != nullptr;
  }

  [[nodiscard]] std::string_view name_of(const GElf_Sym& symbol) const {
    const char* text = elf_strptr(elf_, header_.sh_link, symbol.st_name);
    const std::string_view name = text != nullptr ? text : "";
    return name.substr(0, name.find('@'));  // As in "memcpy@GLIBC_2.14".
  }

 private:
  Elf* elf_;
  Elf_Data* data_ = nullptr;
  GElf_Shdr header_{};
};

Symbol::Binding binding_of(const GElf_Sym& symbol) {
  if (GELF_ST_BIND(symbol.st_info) == STB_WEAK) return Symbol::Binding::weak;
  return GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? Symbol::Binding::local
                                                   : Symbol::Binding::global;
}

bool is_function(const ElfFile& elf, const GElf_Sym& symbol, std::string_view name) {
  // Sections count from 1. "$a", "$t" and "$x" are not functions but ARM's "mapping symbols", which
  // say what instruction set follows: https://github.com/ARM-software/abi-aa/tree/main/aaelf32
  const std::size_t section = symbol.st_shndx - std::size_t{1};
  const int type = GELF_ST_TYPE(symbol.st_info);
  return section < elf.sections().size() && elf.sections()[section].executable && !name.empty() &&
         (type == STT_FUNC || type == STT_GNU_IFUNC ||
          (type == STT_NOTYPE && !name.starts_with('$') && !name.starts_with(".L")));
}

/// Which function the loader puts in each slot of the global offset table.
std::map<std::uint64_t, std::string_view> imported_functions(const ElfFile& elf) {
  std::map<std::uint64_t, std::string_view> slots;
  const ElfFile::Section* table = elf.section(".dynsym");
  if (table == nullptr) return slots;
  const ElfSymbols symbols(elf, *table);
  for (const ElfFile::Section& section : elf.sections()) {
    if (section.type != SHT_RELA) continue;
    const std::string_view entries = elf.read(&section);
    for (std::size_t at = 0; const auto entry = load<Elf64_Rela>(entries, at);
         at += sizeof *entry) {
      const auto type = ELF64_R_TYPE(entry->r_info);
      GElf_Sym symbol;
      if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
          symbols.read(ELF64_R_SYM(entry->r_info), symbol)) {
        slots.emplace(entry->r_offset, symbols.name_of(symbol));
      }
    }
  }
  return slots;
}

}  // namespace

void add_function_symbols(const ElfFile& elf, std::vector<Symbol>& symbols) {
  const std::uint64_t mask = traits_of(elf.arch()).code_mask;
  // `.symtab` repeats the exported symbols, unless it is smaller than `.dynsym`, as after `strip
  // -K`.
  const auto bytes_of = [&](std::uint32_t type) {
    const auto found = std::ranges::find(elf.sections(), type, &ElfFile::Section::type);
    return found == elf.sections().end() ? 0 : found->extent.size();
  };
  const bool has_full_table = bytes_of(SHT_SYMTAB) > bytes_of(SHT_DYNSYM);
  for (const ElfFile::Section& section : elf.sections()) {
    if (section.type != SHT_SYMTAB && (section.type != SHT_DYNSYM || has_full_table)) continue;
    const ElfSymbols table(elf, section);
    symbols.reserve(symbols.size() + elf.read(&section).size() / sizeof(Elf64_Sym));
    GElf_Sym symbol;
    for (std::size_t i = 0; table.read(i, symbol); ++i) {
      const std::string_view name = table.name_of(symbol);
      if (!is_function(elf, symbol, name)) continue;
      symbols.push_back({symbol.st_value & mask, symbol.st_size, name, binding_of(symbol)});
    }
  }
}

std::vector<Symbol> exported_symbols(const ElfFile& elf) {
  std::vector<Symbol> symbols;
  const ElfFile::Section* section = elf.section(".dynsym");
  if (section == nullptr) return symbols;
  const ElfSymbols table(elf, *section);
  GElf_Sym symbol;
  for (std::size_t i = 0; table.read(i, symbol); ++i) {
    if (symbol.st_shndx != SHN_UNDEF)
      symbols.push_back(
          {symbol.st_value, symbol.st_size, table.name_of(symbol), binding_of(symbol)});
  }
  return symbols;
}

bool exports(const ElfFile& elf, std::string_view name) {
  // Searching the names first saves reading the symbols of nearly every file.
  return elf.read(elf.section(".dynstr")).find(name) != std::string_view::npos &&
         std::ranges::count(exported_symbols(elf), name, &Symbol::name) > 0;
}

std::optional<Symbol> find_symbol(const ElfFile& elf, std::string_view wanted) {
  const ElfFile::Section* section = elf.section(".symtab");
  if (section == nullptr) return std::nullopt;
  const ElfSymbols table(elf, *section);
  GElf_Sym symbol;
  for (std::size_t i = 0; table.read(i, symbol); ++i) {
    const std::string_view name = table.name_of(symbol);
    if (name == wanted) return Symbol{symbol.st_value, symbol.st_size, name, binding_of(symbol)};
  }
  return std::nullopt;
}

std::optional<Symbol> find_variable(const ElfFile& elf, LinkAddress address) {
  // Most locks lie in the heap, and reading the symbols of a large library takes milliseconds.
  const auto holds_address = [&](const ElfFile::Section& section) {
    return raw(section.address) != 0 && raw(address) - raw(section.address) < section.size;
  };
  if (std::ranges::none_of(elf.sections(), holds_address)) return std::nullopt;
  for (const char* section_name : {".symtab", ".dynsym"}) {
    const ElfFile::Section* section = elf.section(section_name);
    if (section == nullptr) continue;
    const ElfSymbols table(elf, *section);
    GElf_Sym symbol;
    for (std::size_t i = 0; table.read(i, symbol); ++i) {
      if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
          raw(address) - symbol.st_value < symbol.st_size)
        return Symbol{symbol.st_value, symbol.st_size, table.name_of(symbol), binding_of(symbol)};
    }
  }
  return std::nullopt;
}

void add_plt_symbols(const ElfFile& elf, std::deque<std::string>& names,
                     std::vector<Symbol>& symbols) {
  if (elf.arch() != Arch::x86_64) return;
  const std::map<std::uint64_t, std::string_view> slots = imported_functions(elf);
  for (const ElfFile::Section& section : elf.sections()) {
    GElf_Shdr header;
    if (!section.name.starts_with(".plt") || gelf_getshdr(section.handle, &header) == nullptr)
      continue;
    const std::size_t stub_bytes = header.sh_entsize == 8 ? 8 : 16;
    const std::string_view stubs = elf.read(&section);
    for (std::size_t at = 0; at < stubs.size(); at += stub_bytes) {
      const std::string_view stub = stubs.substr(at, stub_bytes);
      const std::size_t jump = stub.find("\xFF\x25");  // jmp *SLOT(%rip)
      if (jump == std::string_view::npos) continue;
      const std::uint64_t start = raw(section.address) + at;
      const auto slot =
          slots.find(start + jump + 6 + load<std::int32_t>(stub, jump + 2).value_or(0));
      if (slot == slots.end()) continue;
      symbols.push_back(
          {start, stub_bytes, names.emplace_back(std::string(slot->second) + "@plt")});
    }
  }
}

}  // namespace stackwire::native
