#include "server/capture/tracer/call_stub.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>

#include <csignal>

#include "profile/base/mutex.h"
#include "profile/native/machine/byte_reader.h"

namespace stackwire::native::tracer {
namespace {

/// A slot holds the id of the thread that uses it, or 0, and then the code.
constexpr std::uint64_t kOwnerBytes = sizeof(std::uint64_t);
constexpr std::uint64_t kSlotBytes = kOwnerBytes + kMaxStubBytes;

/// The part of the vDSO's last page that lies after its ELF image, as offsets. All 64-bit processes
/// have the same image.
struct Padding {
  std::string_view header;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

Padding find_padding() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
  const auto* image = reinterpret_cast<const char*>(getauxval(AT_SYSINFO_EHDR));
  if (image == nullptr) return {};
  const std::string_view header(image, sizeof(Elf64_Ehdr));
  const Elf64_Ehdr elf = *load<Elf64_Ehdr>(header, 0);
  const auto round_up = [](std::uint64_t size, std::uint64_t unit) {
    return (size + unit - 1) / unit * unit;
  };
  // The linker puts the section headers last.
  const std::uint64_t start =
      round_up(elf.e_shoff + std::uint64_t{elf.e_shnum} * elf.e_shentsize, 8);
  const std::uint64_t end = round_up(start, getpagesize());
  const bool is_unused = std::string_view(image + start, end - start).find_first_not_of('\0') ==
                         std::string_view::npos;
  return is_unused ? Padding{header, start, end} : Padding{};
}

std::optional<std::uint64_t> claim_slot(int tid, std::uint64_t resume_at) {
  static const Padding padding = find_padding();
  const std::uint64_t vdso = tracee::auxiliary_value(tid, AT_SYSINFO_EHDR).value_or(0);
  if (tracee::read_memory(tid, vdso, padding.header.size()) != padding.header) return std::nullopt;
  // A tracer that was killed has left its slot claimed, and the thread may still need that stub.
  const bool is_in_stub = resume_at >= vdso + padding.start && resume_at < vdso + padding.end;
  static Mutex claiming;
  const MutexLock lock(claiming);
  const std::string slots =
      tracee::read_memory(tid, vdso + padding.start, padding.end - padding.start);
  for (std::uint64_t at = 0; at + kSlotBytes <= slots.size(); at += kSlotBytes) {
    const int owner = *load<int>(slots, at);
    const bool is_free =
        owner == 0 || (owner == tid && !is_in_stub) || (kill(owner, 0) != 0 && errno == ESRCH);
    const std::uint64_t slot = vdso + padding.start + at;
    if (!is_free) continue;
    return ptrace(PTRACE_POKETEXT, tid, slot, long{tid}) == 0 ? std::optional(slot) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

std::optional<CallStub> CallStub::write(int tid, const user_regs_struct& registers,
                                        const std::optional<Count>& count) {
  const std::optional<std::uint64_t> slot = claim_slot(tid, program_counter(registers));
  if (!slot) return std::nullopt;
  const CallStub stub(*slot);
  if (!tracee::write_code(tid, stub.address(), stub_code(registers, count))) return std::nullopt;
  return stub;
}

std::uint64_t CallStub::address() const { return slot_ + kOwnerBytes; }

void CallStub::release(int tid) const { ptrace(PTRACE_POKETEXT, tid, slot_, 0L); }

}  // namespace stackwire::native::tracer
