#include "profile/native/binary.h"

#include <fmt/core.h>

#include <utility>

#include "profile/base/file_url.h"
#include "profile/base/text.h"
#include "profile/native/elf/elf_file.h"
#include "profile/native/symbols/demangle.h"
#include "profile/native/symbols/elf_symbols.h"

namespace stackwire::native {

Binary::Binary(SymbolContext& context, Origin origin, std::unique_ptr<ElfFile> elf,
               std::shared_ptr<const GivenSymbols> given)
    : context_(context),
      origin_(std::move(origin)),
      library_(file_name(origin_.path)),
      elf_(std::move(elf)),
      given_(std::move(given)) {
  if (elf_) tables_.emplace(*elf_, [this] { return debug_file(); });
}

Binary::Site& Binary::site_at(FileOffset offset) {
  Site*& site = site_index_[offset];
  if (site == nullptr) site = &sites_.emplace_back();
  return *site;
}

const UnwindInfo& Binary::unwind_info(FileOffset offset) {
  std::optional<UnwindInfo>& info = site_at(offset).unwind;
  if (info) return *info;
  const std::optional<LinkAddress> address = elf_ ? elf_->link_address(offset) : std::nullopt;
  if (!address || elf_->arch() == Arch::unknown) return info.emplace();
  info.emplace(UnwindInfo{tables_->rule_at(*address),
                          tables_->follows_call(LinkAddress{raw(*address) + 1})});
  if (info->rule.kind == UnwindRule::Kind::none) {
    // Threads start in these, for which musl and ARM's glibc have no table.
    const std::string name = symbol_at(*address);
    if (name == "clone" || name == "__clone" || name == "thread_start")
      info->rule.kind = UnwindRule::Kind::root;
  }
  return *info;
}

const AddressNames& Binary::names(FileOffset offset) {
  AddressNames& names = site_at(offset).names;
  if (names.frames.empty()) names = resolve(offset);
  return names;
}

ElfFile* Binary::debug_file() {
  if (!debug_file_)
    debug_file_ = find_debug_file(*elf_, origin_.path, origin_.pid, *context_.options.files);
  return debug_file_->get();
}

void Binary::load_symbols() {
  std::vector<Symbol> symbols;
  add_function_symbols(*elf_, symbols);
  add_plt_symbols(*elf_, plt_names_, symbols);
  if (elf_->section(".symtab") == nullptr && debug_file() != nullptr) {
    add_function_symbols(*debug_file(), symbols);
  }
  symbols_.emplace(symbols);
}

DebugInfo* Binary::debug_info() {
  if (!debug_info_) {
    const bool has_own =
        elf_->section(".debug_info") != nullptr || elf_->section(".zdebug_info") != nullptr;
    ElfFile* file = has_own ? elf_.get() : debug_file();
    Dwarf* dwarf = file != nullptr ? file->dwarf() : nullptr;
    debug_info_ = dwarf != nullptr ? std::make_unique<DebugInfo>(dwarf) : nullptr;
  }
  return debug_info_->get();
}

std::string Binary::name_of(const Symbol* symbol) {
  if (symbol == nullptr) return {};
  const auto [entry, added] = demangled_.try_emplace(symbol);
  if (added) entry->second = demangle(symbol->name);
  return entry->second;
}

std::string Binary::symbol_at(LinkAddress address) {
  if (!symbols_) load_symbols();
  const Symbol* symbol = symbols_->find(raw(address));
  if (symbol != nullptr && symbol->size == 0) {
    // In a stripped file, the code after a symbol with no size can be any other function's.
    const std::optional<CodeRange> function = tables_->function_at(address);
    if (function && raw(function->start) > symbol->start) return {};
  }
  return name_of(symbol);
}

std::string Binary::stand_in_name(FileOffset offset, std::optional<LinkAddress> address) {
  if (!origin_.why_missing.empty()) {
    context_.warnings.push_back(std::exchange(origin_.why_missing, {}));
  }
  if (origin_.is_kernel) return library_;
  const std::optional<CodeRange> function = address ? tables_->function_at(*address) : std::nullopt;
  // The link address is what addr2line and objdump take.
  return fmt::format("{}+{:#x}", library_,
                     function  ? raw(function->start)
                     : address ? raw(*address)
                               : raw(offset));
}

AddressNames Binary::resolve(FileOffset offset) {
  const std::optional<LinkAddress> address = elf_ ? elf_->link_address(offset) : std::nullopt;
  std::vector<SourceFunction> functions;
  if (DebugInfo* described = address ? debug_info() : nullptr) {
    functions = described->functions_at(*address, context_.options.with_inlines);
  }
  if (functions.empty()) functions.emplace_back();

  // The symbol table has the last word on the outermost name, as in perf and gdb.
  std::string name = address ? symbol_at(*address) : "";
  if (name.empty() && given_) name = name_of(given_->table.find(raw(offset) + given_->bias));
  if (name.empty()) name = functions.front().name;
  functions.front().name = name.empty() ? stand_in_name(offset, address) : name;

  AddressNames names{.line = static_cast<std::uint32_t>(std::max(functions.back().line, 0))};
  for (const SourceFunction& function : functions) {
    names.frames.push_back(context_.frames.function(
        {.kind = origin_.is_kernel ? FunctionKind::kernel : FunctionKind::native,
         .name = function.name,
         .url = file_url(function.file),
         .library = library_,
         .line = function.first_line - 1}));
  }
  return names;
}

}  // namespace stackwire::native
