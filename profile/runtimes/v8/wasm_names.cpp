#include "profile/runtimes/v8/wasm_names.h"

#include <algorithm>

#include "profile/base/text.h"
#include "profile/native/machine/byte_reader.h"
#include "profile/runtimes/jit/script_frames.h"

namespace stackwire::runtimes {
namespace {

constexpr std::string_view kWasmMagic{"\0asm\1\0\0\0", 8};
constexpr char kWasmCustomSection = 0;
constexpr char kWasmExportSection = 7;
constexpr char kWasmFunctionNames = 1;
constexpr char kWasmExportedFunction = 0;
constexpr std::size_t kMaxWasmSections = 256;
constexpr std::uint64_t kMaxWasmNameBytes = std::uint64_t{32} << 20;

/// Takes a length, and then that many bytes. It takes all that is left if there are fewer.
std::string_view take_wasm_bytes(std::string_view& bytes) {
  const std::uint64_t length = native::take_leb128(bytes).value_or(bytes.size());
  const std::string_view taken = bytes.substr(0, length);
  bytes.remove_prefix(taken.size());
  return taken;
}

char take_wasm_tag(std::string_view& bytes) {
  if (bytes.empty()) return -1;
  const char tag = bytes.front();
  bytes.remove_prefix(1);
  return tag;
}

void add_exported_names(std::string_view section, WasmNames& names) {
  for (native::take_leb128(section); !section.empty();) {
    const std::string_view name = utf8_prefix(take_wasm_bytes(section), kMaxJitNameLength);
    const char kind = take_wasm_tag(section);
    const std::optional<std::uint64_t> index = native::take_leb128(section);
    if (!index) return;
    if (kind == kWasmExportedFunction) names.try_emplace(*index, name);
  }
}

/// https://webassembly.github.io/spec/core/appendix/custom.html#name-section
void add_declared_names(std::string_view section, WasmNames& names) {
  take_wasm_bytes(section);
  while (!section.empty()) {
    const char kind = take_wasm_tag(section);
    std::string_view entries = take_wasm_bytes(section);
    if (kind != kWasmFunctionNames) continue;
    native::take_leb128(entries);
    while (const std::optional<std::uint64_t> index = native::take_leb128(entries))
      names[*index] = utf8_prefix(take_wasm_bytes(entries), kMaxJitNameLength);
  }
}

}  // namespace

std::optional<WasmNames> read_wasm_names(const native::ProcessMemory& memory, std::uint64_t address,
                                         std::uint64_t size) {
  if (memory.bytes(address, kWasmMagic.size()) != kWasmMagic) return std::nullopt;
  WasmNames names;
  std::uint64_t offset = kWasmMagic.size();
  std::uint64_t room = kMaxWasmNameBytes;
  for (std::size_t i = 0; i < kMaxWasmSections && offset < size; ++i) {
    // Only the head of a section is read at first, since the code can be hundreds of megabytes.
    const std::string head =
        memory.bytes(address + offset, std::min<std::uint64_t>(16, size - offset)).value_or("");
    std::string_view content = head;
    const char kind = take_wasm_tag(content);
    const std::optional<std::uint64_t> length = native::take_leb128(content);
    offset += head.size() - content.size();
    if (!length || *length > size - offset) break;
    const bool declares_names = kind == kWasmCustomSection && content.starts_with("\4name");
    if ((declares_names || kind == kWasmExportSection) && *length <= room) {
      room -= *length;
      const std::string section = memory.bytes(address + offset, *length).value_or("");
      declares_names ? add_declared_names(section, names) : add_exported_names(section, names);
    }
    offset += *length;
  }
  return names;
}

}  // namespace stackwire::runtimes
