#include "profile/native/unwind/dwarf_cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <set>
#include <utility>

namespace stackwire::native {
namespace {

Expression copy_of(const Dwarf_Op* ops, std::size_t count) {
  Expression expression;
  for (const Dwarf_Op& op : std::span(ops, count)) {
    expression.push_back({op.atom, op.number, op.number2});
  }
  return expression;
}

/// The result is empty if the register keeps its value, and nothing if it is undefined.
std::optional<Expression> register_rule(Dwarf_Frame* frame, int reg) {
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* ops = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_register(frame, reg, room.data(), &ops, &count) != 0) return Expression{};
  if (count == 0 && ops != nullptr) return std::nullopt;
  return copy_of(ops, count);
}

std::optional<std::int32_t> small_offset(std::uint64_t number) {
  const auto offset = static_cast<std::int64_t>(number);
  if (!std::in_range<std::int32_t>(offset)) return std::nullopt;
  return static_cast<std::int32_t>(offset);
}

/// Turns DWARF expressions into the faster `Kind::offsets`. Returns false if they do not fit that
/// form.
bool compact(const UnwindRule::General& general, UnwindRule& rule) {
  if (general.cfa.size() != 1 || general.cfa[0].code != DW_OP_bregx ||
      general.cfa[0].first >= Registers::kCount || !small_offset(general.cfa[0].second)) {
    return false;
  }
  rule.cfa_register = static_cast<std::uint8_t>(general.cfa[0].first);
  rule.cfa_offset = *small_offset(general.cfa[0].second);
  for (const auto& [reg, ops] : general.registers) {
    const bool offset_from_cfa = ops.size() == 2 && ops[0].code == DW_OP_call_frame_cfa &&
                                 ops[1].code == DW_OP_plus_uconst && small_offset(ops[1].first);
    if (!offset_from_cfa) return false;
    rule.add_saved(reg, *small_offset(ops[1].first));
  }
  return true;
}

}  // namespace

UnwindRule dwarf_rule(Dwarf_CFI_s* cfi, Arch arch, LinkAddress address) {
  Dwarf_Frame* frame = nullptr;
  if (cfi == nullptr || dwarf_cfi_addrframe(cfi, raw(address), &frame) != 0) return {};
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner(frame, std::free);

  UnwindRule rule;
  const int return_register = dwarf_frame_info(frame, nullptr, nullptr, &rule.signal_frame);
  if (return_register < 0 || std::cmp_greater_equal(return_register, Registers::kCount)) return {};
  rule.return_register = static_cast<std::uint8_t>(return_register);
  if (!register_rule(frame, return_register)) return {.kind = UnwindRule::Kind::root};

  Dwarf_Op* ops = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0) return {};
  UnwindRule::General general{copy_of(ops, count)};
  const ArchTraits& traits = traits_of(arch);
  const auto restore = [&](std::uint8_t reg) {
    // libdw reports some callee-saved registers as undefined when the table does not mention them,
    // though they then keep their value.
    Expression saved = register_rule(frame, reg).value_or(Expression{});
    if (!saved.empty()) general.registers.emplace_back(reg, std::move(saved));
  };
  if (rule.signal_frame) {
    // A signal can interrupt code that finds its frame through any register, so all are restored.
    for (std::uint8_t reg = 0; reg <= traits.program_counter; ++reg) restore(reg);
  } else {
    restore(rule.return_register);
    for (const std::uint8_t reg : traits.callee_saved) restore(reg);
  }

  if (!rule.signal_frame && compact(general, rule)) {
    rule.kind = UnwindRule::Kind::offsets;
    // The return address and the frame pointer come first.
    rule.essential_count = 2;
  } else {
    rule.kind = UnwindRule::Kind::general;
    rule.general = std::make_shared<const UnwindRule::General>(std::move(general));
  }
  return rule;
}

std::vector<CodeRange> eh_frame_functions(const ElfFile& elf) {
  const ElfFile::Section* section = elf.section(".eh_frame");
  const std::string_view content = elf.read(section);
  Elf_Data* data = !content.empty() ? elf_rawdata(section->handle, nullptr) : nullptr;
  if (data == nullptr) return {};
  const auto* ident = reinterpret_cast<const unsigned char*>(elf.image().extent().data());

  std::vector<CodeRange> functions;
  // The common information entries (CIEs) whose functions have 32-bit relative addresses, which is
  // all of them outside the large code model. The format is in the Linux Standard Base:
  // https://refspecs.linuxfoundation.org/LSB_5.0.0/LSB-Core-generic/LSB-Core-generic/ehframechpt.html
  std::set<Dwarf_Off> usual_cies;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off offset = 0, next = 0;
       dwarf_next_cfi(ident, data, true, offset, &next, &entry) == 0; offset = next) {
    if (dwarf_cfi_cie_p(&entry)) {
      // Compilers put "R", the encoding of addresses, last among the augmentations that have data.
      const std::size_t size = entry.cie.augmentation_data_size;
      if (size > 0 && entry.cie.augmentation_data != nullptr &&
          entry.cie.augmentation_data[size - 1] == (DW_EH_PE_pcrel | DW_EH_PE_sdata4)) {
        usual_cies.insert(offset);
      }
    } else if (usual_cies.contains(entry.fde.CIE_pointer)) {
      const std::uint64_t field = entry.fde.start - static_cast<const std::uint8_t*>(data->d_buf);
      const std::uint64_t start =
          raw(section->address) + field + load<std::int32_t>(content, field).value_or(0);
      const std::uint32_t size = load<std::uint32_t>(content, field + 4).value_or(0);
      functions.push_back({LinkAddress{start}, LinkAddress{start + size}});
    }
  }
  return functions;
}

}  // namespace stackwire::native
