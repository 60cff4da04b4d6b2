#include "profile/native/unwind/unwind_tables.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>

#include "profile/native/unwind/aarch64.h"
#include "profile/native/unwind/x86.h"
#include "profile/native/unwind/x86_frames.h"

namespace stackwire::native {
namespace {

/// Returns a rule that restores registers 0 to `last` from a `sigcontext` on the stack.
UnwindRule sigcontext_rule(Arch arch, std::uint64_t first_register_offset) {
  const ArchTraits& traits = traits_of(arch);
  UnwindRule::General general{{{DW_OP_bregx, traits.stack_pointer, 0}}};
  for (std::uint8_t reg = 0; reg <= traits.program_counter; ++reg) {
    const std::uint64_t offset = first_register_offset + std::uint64_t{reg} * traits.word_bytes;
    general.registers.emplace_back(reg, Expression{{DW_OP_bregx, traits.stack_pointer, offset}});
  }
  return {.kind = UnwindRule::Kind::general,
          .signal_frame = true,
          .return_register = traits.program_counter,
          .general = std::make_shared<const UnwindRule::General>(std::move(general))};
}

/// Returns the rule for the code that a signal handler returns to. The stack then has a
/// `ucontext_t`.
UnwindRule x86_signal_rule() {
  // The DWARF numbers in the order of its `sigcontext`: r8 to r15, di si bp bx dx ax cx sp ip.
  constexpr std::array<std::uint8_t, 17> kOrder = {8, 9, 10, 11, 12, 13, 14, 15, 5,
                                                   4, 6, 3,  1,  0,  2,  7,  16};
  const ArchTraits& traits = traits_of(Arch::x86_64);
  UnwindRule::General general{{{DW_OP_bregx, traits.stack_pointer, 0}}};
  for (std::uint64_t offset = 40; const std::uint8_t reg : kOrder) {
    general.registers.emplace_back(reg, Expression{{DW_OP_bregx, traits.stack_pointer, offset}});
    offset += 8;
  }
  return {.kind = UnwindRule::Kind::general,
          .signal_frame = true,
          .return_register = traits.program_counter,
          .general = std::make_shared<const UnwindRule::General>(std::move(general))};
}

/// Reads the usual prologue: `mov rbp, rsp`, pushes, and `sub rsp, SIZE`. Compilers put other
/// instructions among these, which are not decoded, so the result can be too small.
std::optional<std::uint32_t> x86_frame_bytes(std::string_view code) {
  const std::size_t start = code.find("\x48\x89\xE5");
  if (start == std::string_view::npos) return std::nullopt;
  code.remove_prefix(start + 3);
  // With a size of 8 bits, of 32 bits, and as `add rsp, -128`.
  const std::size_t sub = std::min(
      {code.find("\x48\x83\xEC"), code.find("\x48\x81\xEC"), code.find("\x48\x83\xC4\x80")});
  std::uint32_t bytes = 0;
  // Pushes of r12 to r15 and of rbx.
  for (const std::string_view push : {"\x41\x54", "\x41\x55", "\x41\x56", "\x41\x57", "\x53"}) {
    if (code.substr(0, std::min<std::size_t>(sub, 32)).find(push) != std::string_view::npos)
      bytes += 8;
  }
  if (sub == std::string_view::npos) return bytes;
  return bytes + (code[sub + 1] == '\x83' ? load<std::uint8_t>(code, sub + 3).value_or(0)
                                          : load<std::uint32_t>(code, sub + 3).value_or(0));
}

}  // namespace

UnwindRule aarch64_signal_rule() {
  // In the kernel's rt_sigframe (arch/arm64/kernel/signal.c), the registers come after a siginfo_t,
  // the start of a ucontext_t, and the sigcontext's fault address.
  return sigcontext_rule(Arch::aarch64, 128 + 176 + 8);
}

void UnwindTables::Close::operator()(Dwarf_CFI_s* cfi) const { dwarf_cfi_end(cfi); }

UnwindTables::UnwindTables(ElfFile& elf, std::function<ElfFile*()> debug_file)
    : elf_(elf),
      debug_file_(std::move(debug_file)),
      eh_frame_(elf.read_eh_frame() ? dwarf_getcfi_elf(elf.handle()) : nullptr),
      exidx_(elf) {}

UnwindRule UnwindTables::debug_frame_rule(LinkAddress address) {
  const auto has_table = [](const ElfFile* file) {
    return file != nullptr &&
           (file->section(".debug_frame") != nullptr || file->section(".zdebug_frame") != nullptr);
  };
  ElfFile* file = has_table(&elf_) ? &elf_ : debug_file_();
  return has_table(file) ? dwarf_rule(dwarf_getcfi(file->dwarf()), elf_.arch(), address)
                         : UnwindRule{};
}

std::optional<UnwindRule> UnwindTables::signal_return_rule(LinkAddress address) const {
  if (elf_.arch() == Arch::x86_64) return std::nullopt;  // See `musl_rule`.
  // A caller is looked up one byte before its return address, so round up to the instruction.
  const std::string_view code =
      elf_.bytes_at(LinkAddress{(raw(address) + 1) & ~std::uint64_t{1}}, 8);
  const std::uint64_t two_words = load<std::uint64_t>(code, 0).value_or(0);
  // mov x8, #__NR_rt_sigreturn; svc #0
  if (elf_.arch() == Arch::aarch64 && two_words == 0xD4000001'D2801168)
    return aarch64_signal_rule();
  if (elf_.arch() != Arch::arm) return std::nullopt;
  // mov r7, #NUMBER; svc #0, in ARM, Thumb-2 and Thumb code.
  const auto calls = [&](std::uint64_t number) {
    return two_words == (0xEF000000'E3A07000 | number) ||
           (two_words & 0xFFFF'FFFFFFFF) == (0xDF00'0700F04F | number << 16) ||
           (two_words & 0xFFFFFFFF) == (0xDF002700 | number);
  };
  constexpr std::uint64_t kToRegisters = 32;                              // In a ucontext_t.
  if (calls(119)) return sigcontext_rule(Arch::arm, kToRegisters);        // sigreturn
  if (calls(173)) return sigcontext_rule(Arch::arm, 128 + kToRegisters);  // rt_sigreturn
  return std::nullopt;
}

/// Returns the rules for the two pieces of x86-64 assembly for which glibc has tables, and musl has
/// neither tables nor exported names.
UnwindRule UnwindTables::musl_rule(LinkAddress address) const {
  using namespace std::string_view_literals;
  if (elf_.arch() != Arch::x86_64) return {};
  // xor ebp, ebp; pop rdi; call r9. With this, `clone` starts a thread.
  constexpr std::string_view kThreadStart = "\x31\xED\x5F\x41\xFF\xD1";
  // mov rax, __NR_rt_sigreturn; syscall
  constexpr std::string_view kSignalReturn = "\x48\xC7\xC0\x0F\0\0\0\x0F\x05"sv;
  const auto has = [&](std::string_view code, std::uint64_t start) {
    return elf_.bytes_at(LinkAddress{start}, code.size()) == code;
  };
  const std::uint64_t next = raw(address) + 1;
  if (has(kThreadStart, next - kThreadStart.size())) return {.kind = UnwindRule::Kind::root};
  // The thread may be in the handler, at the first instruction, or in the system call.
  const bool returns_from_signal = has(kSignalReturn, next) || has(kSignalReturn, raw(address)) ||
                                   has(kSignalReturn, raw(address) - 7);
  return returns_from_signal ? x86_signal_rule() : UnwindRule{};
}

std::shared_ptr<const DerivedRules> UnwindTables::derive_rules(LinkAddress address,
                                                               bool may_be_in_call) {
  // V8's builtins keep frame pointers, and the reader of its frames goes by those.
  if (!may_derive_) {
    may_derive_ = elf_.arch() == Arch::x86_64 &&
                  elf_.read(elf_.section(".dynstr")).find("_ZN2v8") == std::string_view::npos;
  }
  if (!*may_derive_) return nullptr;
  const auto [start, bytes] = elf_.code_around(address);
  DerivedRules rules{.when_interrupted = derive_x86_rules({start, bytes}, address, false)};
  if (may_be_in_call)
    rules.in_call = derive_x86_rules({start, bytes}, LinkAddress{raw(address) + 1}, true);
  return std::make_shared<const DerivedRules>(std::move(rules));
}

UnwindRule UnwindTables::rule_at(LinkAddress address) {
  if (auto signal = signal_return_rule(address)) return std::move(*signal);
  // Code at the entry point has no caller, but often no table says so: it is hand-written assembly.
  // The dynamic loader's `_start` has no table at all, and on ARM an empty one.
  constexpr std::uint64_t kEntryCodeBytes = 96;
  const bool near_entry =
      raw(elf_.entry_point()) != 0 && raw(address) - raw(elf_.entry_point()) < kEntryCodeBytes;

  UnwindRule rule = dwarf_rule(eh_frame_.get(), elf_.arch(), address);
  if (rule.kind == UnwindRule::Kind::none) rule = debug_frame_rule(address);
  if (rule.kind == UnwindRule::Kind::none) rule = exidx_.rule_at(address);
  if (rule.kind == UnwindRule::Kind::none) rule = musl_rule(address);
  if (rule.kind == UnwindRule::Kind::none && near_entry) rule.kind = UnwindRule::Kind::root;
  return rule;
}

std::optional<CodeRange> UnwindTables::function_at(LinkAddress address) {
  if (!functions_) {
    functions_ = eh_frame_functions(elf_);
    std::ranges::copy(exidx_.functions(), std::back_inserter(*functions_));
    std::ranges::sort(*functions_, {}, &CodeRange::start);
  }
  const auto after = std::ranges::upper_bound(*functions_, address, {}, &CodeRange::start);
  if (after == functions_->begin() || address >= std::prev(after)->end) return std::nullopt;
  return *std::prev(after);
}

std::optional<std::uint32_t> UnwindTables::frame_bytes(LinkAddress address,
                                                       const UnwindRule& rule) {
  if (elf_.arch() != Arch::x86_64 || rule.kind != UnwindRule::Kind::offsets ||
      rule.cfa_register != traits_of(Arch::x86_64).frame_pointer) {
    return std::nullopt;
  }
  const std::optional<CodeRange> function = function_at(address);
  if (!function) return std::nullopt;
  constexpr std::uint64_t kLongestPrologue = 128;
  return x86_frame_bytes(elf_.bytes_at(
      function->start, std::min(raw(address) - raw(function->start), kLongestPrologue)));
}

bool UnwindTables::follows_call(LinkAddress return_address) const {
  constexpr std::size_t kLongestCall = 7;
  if (elf_.arch() == Arch::x86_64) {
    const std::string_view code =
        elf_.bytes_at(LinkAddress{raw(return_address) - kLongestCall}, kLongestCall);
    return code.size() < kLongestCall || ends_in_x86_call(code);
  }
  const auto before =
      load<std::uint32_t>(elf_.bytes_at(LinkAddress{raw(return_address) - 4}, 4), 0);
  return elf_.arch() != Arch::aarch64 || !before || aarch64::is_call(*before);
}

}  // namespace stackwire::native
