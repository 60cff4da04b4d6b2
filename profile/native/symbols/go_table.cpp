#include "profile/native/symbols/go_table.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "profile/native/machine/byte_reader.h"
#include "profile/native/unwind/x86.h"

namespace stackwire::native {
namespace {

constexpr std::uint32_t kMagicOfGo118 = 0xFFFFFFF0;
constexpr std::uint32_t kMagicOfGo120 = 0xFFFFFFF1;
/// The compiler inlines far less deeply. The limit ends a damaged tree that leads in a circle.
constexpr std::size_t kMostInlinedGoCalls = 256;

std::string_view from_offset(std::string_view bytes, std::uint64_t offset) {
  return bytes.substr(std::min<std::uint64_t>(offset, bytes.size()));
}

std::string text_at(std::string_view texts, std::uint64_t offset) {
  constexpr std::size_t kMostBytes = 4096;
  const std::string_view rest = from_offset(texts, offset).substr(0, kMostBytes);
  return std::string(rest.substr(0, rest.find('\0')));
}

/// A section's content with the addresses that the loader puts into a position-independent file.
/// Some linkers leave zeros in their place.
std::string with_relocations(const ElfFile& elf, const ElfFile::Section& data) {
  std::string bytes(elf.read(&data));
  for (const ElfFile::Section& section : elf.sections()) {
    const std::string_view entries = section.type == SHT_RELA ? elf.read(&section) : "";
    for (std::size_t at = 0; const auto entry = load<Elf64_Rela>(entries, at);
         at += sizeof *entry) {
      const std::uint64_t into = entry->r_offset - raw(data.address);
      const bool is_relative =
          entry->r_info == R_X86_64_RELATIVE || entry->r_info == R_AARCH64_RELATIVE;
      if (is_relative && load<std::uint64_t>(bytes, into))
        std::memcpy(&bytes[into], &entry->r_addend, sizeof entry->r_addend);
    }
  }
  return bytes;
}

/// The first words of the runtime's `moduledata`.
using GoModule = std::array<std::uint64_t, 44>;

/// `moduledata` has no symbol in a stripped file, but begins with the addresses of the table and of
/// its names.
std::optional<GoModule> find_go_module(const ElfFile& elf) {
  constexpr std::uint64_t kMostHeaderBytes = 256;
  const ElfFile::Section* section = elf.section(".go.module");
  if (section == nullptr) section = elf.section(".noptrdata");
  const std::string data = section != nullptr ? with_relocations(elf, *section) : "";
  for (std::size_t at = 0; at + sizeof(GoModule) <= data.size(); at += 8) {
    const std::uint64_t table = load<std::uint64_t>(data, at).value_or(0);
    const std::uint64_t names = load<std::uint64_t>(data, at + 8).value_or(0);
    if (names <= table || names - table > kMostHeaderBytes) continue;
    const auto magic = load<std::uint32_t>(elf.bytes_at(LinkAddress{table}, 4), 0);
    if (magic == kMagicOfGo118 || magic == kMagicOfGo120) return load<GoModule>(data, at);
  }
  return std::nullopt;
}

/// The field `gofunc`, which Go 1.20 and 1.27 have moved.
std::uint64_t go_function_data(const GoModule& module, std::uint32_t magic) {
  if (magic == kMagicOfGo118) return module[38];
  // From 1.27, a length lies between the start and the end of the types. Before, these three words
  // are all addresses, and the last is that of the read-only data, which begins no later.
  const bool is_go_127 = module[37] + module[38] <= module[39];
  return module[is_go_127 ? 43 : 40];
}

}  // namespace

std::unique_ptr<GoTable> GoTable::open(const ElfFile& elf) {
  const std::optional<GoModule> module = find_go_module(elf);
  std::string_view bytes = elf.read(elf.section(".gopclntab"));
  if (bytes.empty() && module) {
    // In a position-independent file, an external linker merges the table into `.data.rel.ro`. It
    // ends with the functions, which the module has as a slice.
    const GoModule& words = *module;
    bytes = elf.bytes_at(LinkAddress{words[0]}, words[13] + words[14] - words[0]);
  }
  ByteReader header(bytes);
  const std::uint32_t magic = header.u32();
  if (magic != kMagicOfGo118 && magic != kMagicOfGo120) return nullptr;

  auto table = std::make_unique<GoTable>();
  table->elf_ = &elf;
  table->has_first_lines_ = magic == kMagicOfGo120;
  header.skip(2);
  table->instruction_bytes_ = header.u8();
  if (header.u8() != sizeof(std::uint64_t)) return nullptr;
  table->function_count_ = header.u64();
  header.skip(8);
  table->code_start_ = header.u64();
  for (std::string_view* part : {&table->names_, &table->files_of_units_, &table->file_names_,
                                 &table->values_, &table->functions_})
    *part = from_offset(bytes, header.u64());
  if (!header.ok() || table->function_count_ >= table->functions_.size() / 8) return nullptr;
  if (module) {
    table->code_start_ = (*module)[22];
    table->function_data_ = go_function_data(*module, magic);
  }
  return table->code_start_ == 0 ? nullptr : std::move(table);
}

std::optional<GoTable::GoFunction> GoTable::function_at(std::uint64_t offset) const {
  const auto field = [this](std::uint64_t row, std::size_t at) {
    return load<std::uint32_t>(functions_, 8 * row + at).value_or(0);
  };
  // A last row gives the end of the last function.
  if (offset < field(0, 0) || offset >= field(function_count_, 0)) return std::nullopt;
  std::uint64_t row = 0;
  for (std::uint64_t after = function_count_; after - row > 1;) {
    const std::uint64_t middle = row + (after - row) / 2;
    (field(middle, 0) <= offset ? row : after) = middle;
  }

  ByteReader reader(from_offset(functions_, field(row, 4)));
  GoFunction function{.entry = reader.u32(), .name = reader.u32()};
  reader.skip(8);
  function.frame_sizes = reader.u32();
  function.files = reader.u32();
  function.lines = reader.u32();
  const std::uint32_t table_count = reader.u32();
  function.unit = reader.u32();
  if (has_first_lines_) function.first_line = reader.i32();
  reader.skip(1);
  function.flags = reader.u8();
  reader.skip(1);
  const std::uint8_t data_count = reader.u8();
  function.more_tables = reader.bytes(table_count, 4);
  function.more_data = reader.bytes(data_count, 4);
  return reader.ok() ? std::optional(function) : std::nullopt;
}

/// A table is a sequence of pairs: the ZigZag change of its value, and for how many instructions it
/// holds.
std::optional<std::int32_t> GoTable::value_at(std::uint32_t table, const GoFunction& function,
                                              std::uint64_t offset) const {
  if (table == 0) return std::nullopt;
  ByteReader reader(from_offset(values_, table));
  std::uint32_t value = UINT32_MAX;
  for (std::uint64_t end = function.entry; reader.ok();) {
    const std::uint32_t change = reader.leb128();
    if (change == 0 && end != function.entry) break;
    value += (change >> 1) ^ (0 - (change & 1));
    end += std::uint64_t{reader.leb128()} * instruction_bytes_;
    if (offset < end) return static_cast<std::int32_t>(value);
  }
  return std::nullopt;
}

SourceFunction GoTable::described(const GoFunction& function, std::uint64_t offset,
                                  std::uint32_t name, std::int32_t first_line) const {
  const auto file =
      static_cast<std::uint32_t>(value_at(function.files, function, offset).value_or(-1));
  const auto file_name =
      load<std::uint32_t>(files_of_units_, 4 * (std::uint64_t{function.unit} + file));
  return {text_at(names_, name), text_at(file_names_, file_name.value_or(UINT32_MAX)),
          std::max(first_line, 0), value_at(function.lines, function, offset).value_or(0)};
}

std::vector<SourceFunction> GoTable::functions_at(LinkAddress address, bool with_inlines) const {
  constexpr std::size_t kInlineIndexTable = 2;
  constexpr std::size_t kInlineTreeData = 3;
  std::uint64_t offset = raw(address) - code_start_;
  const std::optional<GoFunction> function = function_at(offset);
  if (!function) return {};
  const std::uint32_t indexes =
      load<std::uint32_t>(function->more_tables, 4 * kInlineIndexTable).value_or(0);
  const std::uint32_t tree =
      load<std::uint32_t>(function->more_data, 4 * kInlineTreeData).value_or(UINT32_MAX);
  const std::size_t call_bytes = has_first_lines_ ? 16 : 20;

  // Each inlined call names an instruction that stands for its call site in the function above it.
  std::vector<SourceFunction> innermost_first;
  for (std::int32_t index = 0; (index = value_at(indexes, *function, offset).value_or(-1)) >= 0;) {
    const bool is_known =
        function_data_ != 0 && tree != UINT32_MAX && innermost_first.size() < kMostInlinedGoCalls;
    ByteReader call(
        is_known
            ? elf_->bytes_at(LinkAddress{function_data_ + tree + index * call_bytes}, call_bytes)
            : "");
    call.skip(has_first_lines_ ? 4 : 12);
    const std::uint32_t name = call.u32();
    const std::uint32_t call_site = call.u32();
    const std::int32_t first_line = has_first_lines_ ? call.i32() : 0;
    if (!call.ok()) {
      // The line is one of an inlined function that cannot be named, so none is given.
      SourceFunction outer =
          described(*function, function->entry, function->name, function->first_line);
      outer.line = 0;
      return {outer};
    }
    innermost_first.push_back(described(*function, offset, name, first_line));
    offset = function->entry + std::uint64_t{call_site};
  }
  if (!with_inlines) innermost_first.clear();
  innermost_first.push_back(described(*function, offset, function->name, function->first_line));
  std::ranges::reverse(innermost_first);
  return innermost_first;
}

std::optional<UnwindInfo> GoTable::unwind_info(LinkAddress address) const {
  constexpr std::uint8_t kIsTopFrame = 1;
  constexpr std::uint8_t kSwitchesStacks = 2;
  const std::uint64_t offset = raw(address) - code_start_;
  const std::optional<GoFunction> function = function_at(offset);
  if (!function) return std::nullopt;
  const std::string name = text_at(names_, function->name);
  // A system stack begins in these functions. The first two never return. Which goroutine is behind
  // the third can be read only while the thread stands still.
  if ((function->flags & kIsTopFrame) != 0 || name == "runtime.mcall" ||
      name == "runtime.morestack" || name == "runtime.systemstack")
    return UnwindInfo{{.kind = UnwindRule::Kind::root}};
  if (name == "runtime.asmcgocall") return UnwindInfo{{.kind = UnwindRule::Kind::elsewhere}};
  if ((function->flags & kSwitchesStacks) != 0) {
    // These call the vDSO on the system stack, whichever stack they were called on.
    return UnwindInfo{.may_begin_stack = name == "runtime.nanotime1" || name == "time.now" ||
                                         name == "runtime.walltime" ||
                                         name == "runtime.vgetrandom1"};
  }
  const std::int32_t frame_bytes = value_at(function->frame_sizes, *function, offset).value_or(-1);
  constexpr std::int32_t kMostFrameBytes = 1 << 30;
  // On ARM, Go's frame pointers lead through every function that has a frame.
  if (frame_bytes < 0 || frame_bytes > kMostFrameBytes || elf_->arch() != Arch::x86_64)
    return std::nullopt;
  UnwindInfo info{x86_frame_rule(frame_bytes + 8)};
  // A signal handler makes the interrupted code seem to have called this function.
  info.rule.signal_frame = name == "runtime.asyncPreempt";
  return info;
}

}  // namespace stackwire::native
