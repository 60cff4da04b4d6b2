#include "profile/formats/perf/hiperf.h"

#include "profile/base/text.h"

namespace stackwire::perf {

bool read_hiperf_symbols(std::string_view content, native::BinaryFacts& binaries) {
  constexpr std::uint32_t kKernel = 0;
  constexpr std::uint32_t kModule = 1;
  // ARM's symbols have the Thumb bit, and no ARM function starts at an odd address.
  const std::uint64_t mask =
      ~std::uint64_t{native::narrow_arch(binaries.arch) == native::Arch::arm};
  native::ByteReader in(content);
  for (std::uint32_t files = in.u32(); files > 0 && in.ok(); --files) {
    const std::string path(in.text(in.u32()));
    const std::uint32_t type = in.u32();
    const std::uint64_t text_address = in.u64();
    const std::uint64_t text_offset = in.u64();
    const std::string_view build_id = in.text(in.u32());
    std::vector<native::Symbol> symbols;
    for (std::uint32_t count = in.u32(); count > 0 && in.ok(); --count) {
      const native::Symbol symbol{in.u64() & mask, in.u32(), in.text(in.u32())};
      if (in.ok()) symbols.push_back(symbol);
    }
    // The type number of ELF files differs between versions of hiperf. Symbols in an ArkTS package
    // are file offsets.
    const bool is_package =
        path.ends_with(".hap") || path.ends_with(".hsp") || path.ends_with(".abc");
    const bool is_elf = type != kKernel && type != kModule && !is_package;
    const auto given = std::make_shared<const native::GivenSymbols>(native::GivenSymbols{
        native::SymbolTable(symbols), is_elf ? text_address - text_offset : 0});
    binaries.symbols[type == kKernel ? std::string(native::kKernelPath) : path] = given;
    if (is_elf && !build_id.empty()) binaries.build_ids[path] = build_id;
    if (type == kModule) {
      // A module is mapped under its bare name.
      const std::string_view name = file_name(path);
      binaries.symbols[std::string(name.substr(0, name.rfind(".ko")))] = given;
    }
  }
  return in.ok();
}

bool HiperfStacks::read(std::string_view content) {
  native::ByteReader in(content);
  for (std::uint32_t processes = in.u32(); processes > 0 && in.ok(); --processes) {
    const std::int32_t pid = in.i32();
    in.skip(4);
    for (std::uint32_t count = in.u32(); count > 0 && in.ok(); --count) {
      const std::uint32_t index = in.u32();
      nodes_[{pid, index}] = in.u64();
    }
  }
  return in.ok();
}

bool HiperfStacks::expand(int pid, native::SampleRecord& sample) {
  constexpr int kIndexBits = 23;
  constexpr int kAddressBits = 40;
  constexpr std::uint64_t kIndexMask = (std::uint64_t{1} << kIndexBits) - 1;
  constexpr std::uint64_t kAddressMask = (std::uint64_t{1} << kAddressBits) - 1;
  constexpr std::uint64_t kLongestChain = 8192;  // More than fit in a record.

  if (nodes_.empty() || !sample.call_chain.empty()) return true;
  const auto id = native::load<std::uint64_t>(sample.tail, sample.tail.size() - 8);
  if (!id) return true;
  chain_.clear();
  const std::uint64_t length = std::min(*id >> kIndexBits, kLongestChain);
  for (std::uint64_t index = *id & kIndexMask; index != 0 && chain_.size() < length;) {
    const auto node = nodes_.find({pid, static_cast<std::uint32_t>(index)});
    if (node == nodes_.end()) return false;
    // The top bit stands for all the high ones of a kernel address or a context marker.
    chain_.push_back((node->second & kAddressMask) | (node->second >> 63 != 0 ? ~kAddressMask : 0));
    index = node->second >> kAddressBits & kIndexMask;
  }
  sample.call_chain = {reinterpret_cast<const char*>(chain_.data()), chain_.size() * 8};
  return true;
}

}  // namespace stackwire::perf
