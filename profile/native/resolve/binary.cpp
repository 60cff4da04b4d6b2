#include "profile/native/resolve/binary.h"

#include <elfutils/libdw.h>
#include <fmt/core.h>

#include <elf.h>
#include <algorithm>
#include <utility>

#include "profile/base/scanning.h"
#include "profile/base/text.h"
#include "profile/base/url.h"
#include "profile/model/unread_runtimes.h"
#include "profile/native/elf/elf_file.h"
#include "profile/native/symbols/demangle.h"
#include "profile/native/symbols/elf_symbols.h"
#include "profile/native/unwind/x86_decoder.h"

namespace stackwire::native {
namespace {

constexpr DiagnosticKind kDebugFileRewritten{
    "debug_file_rewritten",
    "{} or its debug file was rewritten before it had been read, so some of its code has no names "
    "or lines."};

/// A library keeps its name when its file is deleted.
std::string_view library_name(std::string_view path) {
  take_suffix(path, kDeletedSuffix);
  return file_name(path);
}

/// In Rust's legacy mangling, all closures of a function have one name, so each gets its line.
void name_rust_closure(SourceFunction& function) {
  std::string_view outer = function.name;
  if (function.first_line > 0 && take_suffix(outer, "{{closure}}"))
    function.name = fmt::format("{}{{closure:{}}}", outer, function.first_line);
}

/// Whether the function at `start` ends before `address`, judged by its instructions. It ends at a
/// return that none of its jumps leads past.
bool ends_before(const ElfFile& elf, LinkAddress start, LinkAddress address) {
  using Kind = X86Instruction::Kind;
  constexpr std::uint64_t kMostBytes = 4096;
  if (elf.arch() != Arch::x86_64) return false;
  const std::string_view code =
      elf.bytes_at(start, std::min(raw(address) - raw(start), kMostBytes));
  std::int64_t last_target = 0;
  for (std::int64_t next = 0; next < std::ssize(code);) {
    const X86Instruction instruction = decode_x86(code.substr(next));
    next += instruction.length;
    if (instruction.kind == Kind::computed_jump || instruction.kind == Kind::trap) break;
    if (instruction.kind == Kind::branch || instruction.kind == Kind::jump)
      last_target = std::max(last_target, next + instruction.offset);
    if (instruction.kind == Kind::ret && last_target < next) return true;
  }
  return false;
}

}  // namespace

const Function* FunctionPool::intern(const FunctionView& function) {
  if (const auto known = index_.find(function); known != index_.end()) return known->second;
  const Function& added = functions_.emplace_back(function.as<std::string>());
  index_.emplace(view(added), &added);
  bytes_ += 2 * sizeof added + added.name.size() + added.url.size() + added.library.size();
  return &added;
}

Binary::Binary(const SymbolOptions& options, Origin origin, std::unique_ptr<ElfFile> elf,
               std::shared_ptr<const GivenSymbols> given)
    : files_(options.files),
      with_inlines_(options.with_inlines),
      origin_(std::move(origin)),
      library_(library_name(origin_.path)),
      elf_(std::move(elf)),
      given_(std::move(given)),
      mapping_{.path = origin_.path,
               .build_id = elf_ ? elf_->build_id() : origin_.build_id,
               .end = UINT64_MAX},
      is_go_(elf_ && elf_->section(".go.buildinfo") != nullptr),
      // glibc can be run as a program, so it names a dynamic loader too.
      may_hold_c_library_(
          elf_ && (library_.starts_with("libc") || elf_->segment(PT_INTERP).second.empty())) {}

UnwindTables& Binary::tables() {
  if (!tables_) tables_.emplace(*elf_, [this] { return debug_file(); });
  return *tables_;
}

UnwindInfo Binary::find_unwind_info(FileOffset offset) {
  const std::optional<LinkAddress> address = elf_ ? elf_->link_address(offset) : std::nullopt;
  if (!address || elf_->arch() == Arch::unknown) return {};
  const bool follows_call = tables().follows_call(LinkAddress{raw(*address) + 1});
  if (std::optional<UnwindInfo> in_go =
          go_table() != nullptr ? go_table()->unwind_info(*address) : std::nullopt) {
    in_go->follows_call = follows_call;
    return *in_go;
  }
  UnwindInfo info{tables().rule_at(*address), follows_call};
  info.frame_bytes = tables().frame_bytes(*address, info.rule);
  if (elf_->arch() == Arch::aarch64 && library_.starts_with("libc.so") &&
      info.rule.kind == UnwindRule::Kind::offsets && info.rule.saved_count == 0) {
    // glibc blocks in leaf functions, and the kernel does not give a blocked thread's link
    // register. Only glibc calls its internal ones, so their caller can be left out of the stack.
    const std::string name = symbol_name_at(*address);
    if (name.empty() || name.starts_with("__")) info.frame_bytes = info.rule.cfa_offset;
  }
  if (info.rule.kind == UnwindRule::Kind::none && may_hold_c_library_) {
    // Threads start in these functions. musl, and glibc on ARM, give them no unwind table.
    const std::string name = symbol_name_at(*address);
    if (name == "clone" || name == "__clone" || name == "thread_start")
      info.rule.kind = UnwindRule::Kind::root;
  }
  if (info.rule.kind == UnwindRule::Kind::none)
    info.derived = tables().derive_rules(*address, info.follows_call);
  return info;
}

const UnwindInfo& Binary::unwind_info(FileOffset offset) {
  const MutexLock lock(mutex_);
  const UnwindInfo*& known = unwind_index_[offset];
  if (known == nullptr) known = &unwind_infos_.emplace_back(find_unwind_info(offset));
  return *known;
}

const AddressNames& Binary::names(FileOffset offset) {
  const MutexLock lock(mutex_);
  const AddressNames*& known = names_index_[offset];
  if (known == nullptr) known = &names_.emplace_back(resolve(offset));
  return *known;
}

ElfFile* Binary::debug_file() {
  if (!debug_file_) debug_file_ = find_debug_file(*elf_, origin_.path, origin_.pid, *files_);
  return debug_file_->get();
}

void Binary::load_symbols() {
  std::vector<Symbol> symbols;
  add_function_symbols(*elf_, symbols);
  add_plt_symbols(*elf_, plt_names_, symbols);
  if (elf_->section(".symtab") == nullptr && debug_file() != nullptr) {
    add_function_symbols(*debug_file(), symbols);
  }
  if (elf_->section(".symtab") == nullptr && debug_file() == nullptr)
    mini_debug_info_ = open_mini_debug_info(*elf_);
  if (mini_debug_info_) add_function_symbols(*mini_debug_info_, symbols);
  // The names point into the string tables, but the entries have been copied.
  for (ElfFile* file : open_files()) {
    if (const ElfFile::Section* table = file->section(".symtab"))
      file->image().discard(table->extent);
  }
  symbols_.emplace(symbols);
}

ElfFile* Binary::file_with_dwarf() {
  const bool has_own =
      elf_->section(".debug_info") != nullptr || elf_->section(".zdebug_info") != nullptr;
  return has_own ? elf_.get() : debug_file();
}

DebugInfo* Binary::debug_info() {
  if (debug_info_) return debug_info_->get();
  debug_info_.emplace();
  ElfFile* file = file_with_dwarf();
  Dwarf* dwarf = file != nullptr ? file->dwarf() : nullptr;
  if (dwarf == nullptr || !file->image().mapped_parts_hold()) return nullptr;
  alt_debug_file_ = find_alt_debug_file(*file, origin_.path, origin_.pid, *files_);
  if (alt_debug_file_) dwarf_setalt(dwarf, alt_debug_file_->dwarf());
  debug_info_ = std::make_unique<DebugInfo>(dwarf, file->image(), origin_.pid, *files_);
  return debug_info_->get();
}

const GoTable* Binary::go_table() {
  if (!go_table_) go_table_ = GoTable::open(*elf_);
  return go_table_->get();
}

std::vector<SourceFunction> Binary::source_functions_at(LinkAddress address) {
  // Large debug sections are mapped. Checking first keeps libdw away from a file that has been
  // rewritten, and checking afterwards catches one that was rewritten during the lookup.
  const auto is_unchanged = [this] {
    return file_with_dwarf()->image().mapped_parts_hold() &&
           (!alt_debug_file_ || alt_debug_file_->image().mapped_parts_hold());
  };
  DebugInfo* described = debug_info();
  std::vector<SourceFunction> functions;
  if (described != nullptr && is_unchanged()) {
    functions = described->functions_at(address, with_inlines_);
    if (!is_unchanged()) functions.clear();
  }
  // A Go program that was linked with `-w` can still have DWARF for its C code.
  if (functions.empty() && go_table() != nullptr)
    return go_table()->functions_at(address, with_inlines_);
  return functions;
}

std::string Binary::name_of(const Symbol* symbol) {
  if (symbol == nullptr) return {};
  const auto [entry, added] = demangled_.try_emplace(symbol);
  if (added) entry->second = demangle(source_name(symbol->name, is_go_));
  return entry->second;
}

std::string Binary::symbol_at(LinkAddress address) {
  const MutexLock lock(mutex_);
  return symbol_name_at(address);
}

std::string Binary::symbol_at(FileOffset offset) {
  const std::optional<LinkAddress> address = elf_ ? elf_->link_address(offset) : std::nullopt;
  return address ? symbol_at(*address) : "";
}

std::string_view Binary::unread_jit() {
  const MutexLock lock(mutex_);
  if (unread_jit_) return *unread_jit_;
  for (const UnreadRuntime& runtime : kUnreadRuntimes) {
    if (elf_ && !runtime.jit_export.empty() && exports(*elf_, runtime.jit_export))
      return unread_jit_.emplace(runtime.name);
  }
  return unread_jit_.emplace();
}

std::string Binary::symbol_name_at(LinkAddress address) {
  if (!symbols_) load_symbols();
  const Symbol* symbol = symbols_->find(raw(address));
  if (symbol != nullptr && symbol->size == 0) {
    // In a stripped file, the code after a symbol with no size can be any other function's.
    const std::optional<CodeRange> function = tables().function_at(address);
    if (function && raw(function->start) > symbol->start) return {};
    // musl has no unwind tables, and its system calls follow `memset`, which has no size.
    if (!function && elf_->section(".symtab") == nullptr && debug_file() == nullptr &&
        ends_before(*elf_, LinkAddress{symbol->start}, address))
      return {};
  }
  return name_of(symbol);
}

std::string Binary::unsymbolized_name(FileOffset offset, std::optional<LinkAddress> address) {
  lacks_names_ = true;
  if (origin_.is_kernel) return library_;
  const std::optional<CodeRange> function = address ? tables().function_at(*address) : std::nullopt;
  // The name has the link address, because that is what addr2line and objdump take.
  return fmt::format("{}+{:#x}", library_,
                     function  ? raw(function->start)
                     : address ? raw(*address)
                               : raw(offset));
}

AddressNames Binary::resolve(FileOffset offset) {
  const std::optional<LinkAddress> address = elf_ ? elf_->link_address(offset) : std::nullopt;
  std::vector<SourceFunction> functions;
  if (address) functions = source_functions_at(*address);
  if (functions.empty()) functions.emplace_back();

  // For the outermost function, the symbol table's name is preferred to DWARF's, as perf does.
  std::string name = address ? symbol_name_at(*address) : "";
  if (name.empty() && given_) name = name_of(given_->table.find(raw(offset) + given_->bias));
  if (name.empty()) name = functions.front().name;
  functions.front().name = name.empty() ? unsymbolized_name(offset, address) : name;

  for (SourceFunction& function : functions) {
    name_rust_closure(function);
    if (function.name.starts_with("__GI_")) function.name = std::string(source_name(function.name));
  }

  AddressNames names{.mapping = origin_.is_kernel ? nullptr : &mapping_,
                     .offset = origin_.is_kernel ? FileOffset{} : offset};
  for (const SourceFunction& function : functions) {
    names.frames.push_back(
        {functions_.intern({.kind = origin_.is_kernel ? FunctionKind::kernel : FunctionKind::native,
                            .name = function.name,
                            .url = file_url(function.file),
                            .library = library_,
                            .line = function.first_line - 1}),
         static_cast<std::uint32_t>(std::max(function.line, 0))});
  }
  return names;
}

std::vector<ElfFile*> Binary::open_files() const {
  std::vector<ElfFile*> files = {elf_.get(), debug_file_ ? debug_file_->get() : nullptr,
                                 alt_debug_file_.get(), mini_debug_info_.get()};
  std::erase(files, nullptr);
  return files;
}

std::optional<Diagnostic> Binary::diagnostic() const {
  if (is_damaged()) {
    return kDebugFileRewritten(origin_.path);
  }
  const MutexLock lock(mutex_);
  return lacks_names_ ? origin_.why_missing : std::nullopt;
}

bool Binary::is_resolved() const {
  const MutexLock lock(mutex_);
  return !unwind_infos_.empty() || !names_.empty();
}

bool Binary::is_damaged() const {
  if (!is_resolved()) return false;
  const MutexLock lock(mutex_);
  return std::ranges::any_of(open_files(),
                             [](ElfFile* file) { return file->image().has_failed(); });
}

std::size_t Binary::bytes_held() const {
  constexpr std::size_t kNameBytes = 128;
  const MutexLock lock(mutex_);
  std::size_t bytes =
      sizeof *this + functions_.bytes_held() +
      2 * (unwind_infos_.size() * sizeof(UnwindInfo) + names_.size() * sizeof(AddressNames)) +
      (demangled_.size() + plt_names_.size()) * kNameBytes;
  if (symbols_) bytes += symbols_->symbols().capacity() * sizeof(Symbol);
  if (debug_info_ && *debug_info_) bytes += (*debug_info_)->bytes_held();
  for (const ElfFile* file : open_files()) bytes += file->bytes_held();
  return bytes;
}

void Binary::close_files() {
  const MutexLock lock(mutex_);
  for (ElfFile* file : open_files()) file->image().close();
}

bool Binary::reopen_files(const ElfFile& same, int pid) {
  const MutexLock lock(mutex_);
  origin_.pid = pid;
  elf_->image().reopen(same.image());
  const auto reopen = [](ElfFile* held, const std::unique_ptr<ElfFile>& found) {
    if (held == nullptr || !found) return held == nullptr && !found;
    const FileStamp before = held->image().stamp();
    const FileStamp now = found->image().stamp();
    if (before.size != now.size || before.modified != now.modified) return false;
    held->image().reopen(found->image());
    return true;
  };
  if (debug_file_ && !reopen(debug_file_->get(), find_debug_file(same, origin_.path, pid, *files_)))
    return false;
  const ElfFile* described = debug_info_ ? file_with_dwarf() : nullptr;
  return described == nullptr ||
         reopen(alt_debug_file_.get(), find_alt_debug_file(*described, origin_.path, pid, *files_));
}

}  // namespace stackwire::native
