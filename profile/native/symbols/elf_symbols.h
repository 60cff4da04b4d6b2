#pragma once

#include <deque>

#include "profile/native/elf/elf_file.h"
#include "profile/native/symbols/symbol_table.h"

namespace stackwire::native {

/// Adds the functions of `.symtab` and `.dynsym`, by link address.
void add_function_symbols(const ElfFile& elf, std::vector<Symbol>& symbols);

/// The functions and variables that `.dynsym` defines, by link address.
std::vector<Symbol> exported_symbols(const ElfFile& elf);

/// Whether `.dynsym` defines this name.
bool exports(const ElfFile& elf, std::string_view name);

/// The symbol of `.symtab` that has this name.
std::optional<Symbol> find_symbol(const ElfFile& elf, std::string_view wanted);

/// The variable of `.symtab` or `.dynsym` that contains this address.
std::optional<Symbol> find_variable(const ElfFile& elf, LinkAddress address);

/// Adds "NAME@plt" for each x86-64 stub that jumps to another library. `names` holds their text.
void add_plt_symbols(const ElfFile& elf, std::deque<std::string>& names,
                     std::vector<Symbol>& symbols);

}  // namespace stackwire::native
