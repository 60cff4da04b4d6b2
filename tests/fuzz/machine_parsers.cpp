// The fuzz targets for binaries, machine code, the names of code, and what the kernel reports.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <set>

#include "profile/base/scanning.h"
#include "profile/native/elf/loaded_elf.h"
#include "profile/native/resolve/address_space.h"
#include "profile/native/resolve/binary.h"
#include "profile/native/symbols/demangle.h"
#include "profile/native/symbols/java_names.h"
#include "profile/native/symbols/jit_dump.h"
#include "profile/native/symbols/jit_symbols.h"
#include "profile/native/unwind/x86_decoder.h"
#include "profile/native/unwind/x86_frames.h"
#include "server/capture/groups/process_group.h"
#include "server/capture/groups/subject.h"
#include "server/capture/tasks/tracee.h"
#include "server/system/inet_sockets.h"
#include "server/system/online_cpus.h"
#include "server/system/procfs.h"
#include "server/system/users.h"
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

// The input is read as a jitdump and as a perf map, and an address is named from each.
std::string read_jit_symbols(std::string_view input) {
  using namespace native;
  constexpr ProcessAddress kAddress{0x912};
  JitDump dump;
  dump.reopen(std::make_unique<FileImage>(Bytes::from(std::string(input))));
  dump.advance_to(Timestamp(kMaxTime));
  const JitDump::Place place = dump.place_at(raw(kAddress));
  FileImage map(Bytes::from(std::string(input)));
  JitSymbols symbols(/*max_bytes=*/2000);
  symbols.update(map);
  symbols.note_sample(kAddress);
  symbols.advance_to({});
  return fmt::format("dump='{}' line={} map='{}'", jit_function(place).name, place.line,
                     jit_function_among(symbols.possible_names(kAddress)).name);
}

// Each line is a name of code. The first is also read as a symbol and as a Java class.
std::string read_names_of_code(std::string_view input) {
  std::vector<std::string_view> names = {take_line(input)};
  while (!input.empty()) names.push_back(take_line(input));
  return fmt::format("symbol='{}' class='{}' jit='{}'",
                     native::source_name(names[0], names.size() % 2 == 0),
                     native::java_class_name(names[0]), native::jit_function_among(names).name);
}

// The first line names a file under /proc, /sys or /etc, and the rest is its content.
std::string read_proc_file(std::string_view input) {
  const std::string_view file = take_until(input, '\n');
  if (file == "stat") {
    const procfs::Status stat = procfs::parse_status(input).value_or(procfs::Status{});
    return fmt::format("name='{}' parent={}", stat.name, stat.parent);
  }
  if (file == "syscall") {
    const std::optional<native::tracee::Snapshot> blocked = native::tracee::parse_blocked(input);
    return fmt::format("pc={:x}", blocked ? blocked->program_counter : 0);
  }
  if (file == "cmdline") {
    const native::ProcessNames names{"program", std::string(input)};
    return fmt::format("subject='{}' matches={}", native::subject_in(input), names.matches("Main"));
  }
  if (file == "cgroup") return fmt::format("cgroup='{}'", native::cgroup_in(input));
  if (file == "statm")
    return fmt::format("pages={}",
                       procfs::parse_anonymous_bytes(input).value_or(0) / getpagesize());
  if (file == "passwd") return fmt::format("user='{}'", user_name_in(input, 1000));
  if (file == "online") return fmt::format("cpus={}", fmt::join(parse_cpu_list(input), ","));
  std::vector<std::string> rows;
  if (file == "maps") {
    for (const procfs::Map& map : procfs::parse_maps(input, /*only_executable=*/true)) {
      rows.push_back(fmt::format("{:x}-{:x} {:x} {} '{}'", map.start, map.end, map.offset,
                                 map.inode, map.path));
    }
  } else if (file == "tcp" || file == "tcp6") {
    for (const InetSocket& socket : parse_socket_table(input, file == "tcp"))
      rows.push_back(fmt::format("{} to {}", socket.local_text(), socket.peer_text()));
  } else if (file == "unix") {
    for (const auto& [inode, listens, path] : procfs::parse_unix_sockets(input))
      rows.push_back(fmt::format("{} {} '{}'", inode, listens ? "listens" : "accepted", path));
  } else {
    require(procfs::value_of(input, "VmRSS").find('\n') == std::string_view::npos,
            "a value goes on past its line");
    rows.push_back(fmt::format("rss={}", procfs::number_of(input, "VmRSS")));
  }
  return fmt::format("{}", fmt::join(rows, ", "));
}

// The input is a datagram from the kernel's sock_diag interface.
std::string read_socket_diagnostics(std::string_view input) {
  const std::vector<InetSocket> sockets = parse_socket_list(input, /*is_v4=*/true);
  const InetSocket first = sockets.empty() ? InetSocket{} : sockets[0];
  const TcpState state = parse_tcp_state(input, first.inode).value_or(TcpState{});
  const std::optional<uid_t> owner = parse_socket_owner(input, first.peer_port);
  return fmt::format("sockets={} peer={} unread={} segments_out={} owner={}", sockets.size(),
                     first.peer_text(), state.unread_bytes, state.data_segments_out,
                     owner ? std::to_string(*owner) : "none");
}

}  // namespace stackwire::fuzz
