// The fuzz targets for binaries, machine code and the files under /proc.
#include <fmt/core.h>

#include <set>

#include "profile/native/elf/loaded_elf.h"
#include "profile/native/resolve/address_space.h"
#include "profile/native/resolve/binary.h"
#include "profile/native/unwind/x86_decoder.h"
#include "profile/native/unwind/x86_frames.h"
#include "server/capture/groups/subject.h"
#include "server/capture/tasks/tracee.h"
#include "server/system/procfs.h"
#include "tests/fuzz/parsers.h"
#include "tests/replay/memory_image.h"

namespace stackwire::fuzz {

// Addresses all over the binary are named and unwound, with the file's own bytes as the stack.
std::string walk_binary(std::string_view input) {
  using namespace native;
  std::unique_ptr<ElfFile> elf =
      ElfFile::open(std::make_unique<FileImage>(Bytes::from(std::string(input))));
  if (!elf || elf->arch() == Arch::unknown) return "not a binary";
  const Arch arch = elf->arch();
  Binary binary({}, {.path = "/input"}, std::move(elf), nullptr);
  AddressSpace memory;
  memory.map({ProcessAddress{0}, ProcessAddress{input.size()}, FileOffset{0}, &binary});
  std::set<std::string> symbols;
  std::size_t with_rule = 0;
  for (std::uint64_t offset = 0; offset < std::min<std::size_t>(input.size(), 8192); offset += 22) {
    binary.names(FileOffset{offset});
    symbols.insert(binary.symbol_at(LinkAddress{offset}));
    with_rule += binary.unwind_info(FileOffset{offset}).rule.kind == UnwindRule::Kind::none ? 0 : 1;
    Registers registers;
    for (std::uint8_t i = 0; i < Registers::kCount; ++i) registers.set(i, offset);
    std::vector<WalkedFrame> frames;
    unwind(arch, registers, input.substr(offset), memory, frames);
  }
  symbols.erase("");
  return fmt::format("symbols={} addresses_with_rules={}", symbols.size(), with_rule);
}

// The input is the memory of a process, from the first byte of a loaded binary.
std::string rebuild_binary(std::string_view input) {
  constexpr std::uint64_t kLoadAddress = 0x7f0000000000;
  replay::MemoryImage memory;
  memory.write(kLoadAddress, input);
  const std::optional<std::string> file = native::rebuild_loaded_elf(memory, kLoadAddress);
  return file ? walk_binary(*file) : "not a binary";
}

std::string decode_instructions(std::string_view input) {
  using namespace native;
  // Deriving a rule follows the code onwards, so the time grows with the square of this limit.
  const CodeBytes code{LinkAddress{0x1000}, input.substr(0, 512)};
  std::size_t instructions = 0;
  std::size_t rules = 0;
  for (std::size_t offset = 0; offset < code.bytes.size(); ++instructions) {
    const std::string_view rest = code.bytes.substr(offset);
    const std::size_t length = decode_x86(rest).length;
    require(length >= 1 && length <= std::min(kLongestX86Instruction, rest.size()),
            "an instruction has an impossible length");
    for (const bool is_return_address : {false, true}) {
      rules +=
          derive_x86_rules(code, LinkAddress{raw(code.start) + offset}, is_return_address).size();
    }
    offset += length;
  }
  return fmt::format("instructions={} rules={}", instructions, rules);
}

// The input is read in turn as the files stat, status, syscall and cmdline.
std::string read_proc_file(std::string_view input) {
  const std::optional<procfs::Status> stat = procfs::parse_status(input);
  require(procfs::value_of(input, "VmRSS").find('\n') == std::string_view::npos,
          "a value goes on past its line");
  const std::optional<native::tracee::Snapshot> blocked = native::tracee::parse_blocked(input);
  const std::string subject = native::subject_in(input);
  const bool is_command_line = input.ends_with('\0');
  return fmt::format("name='{}' parent={} rss={} pc={:x} subject='{}'", stat ? stat->name : "",
                     stat ? stat->parent : 0, procfs::number_of(input, "VmRSS"),
                     blocked ? blocked->program_counter : 0, is_command_line ? subject : "");
}

}  // namespace stackwire::fuzz
