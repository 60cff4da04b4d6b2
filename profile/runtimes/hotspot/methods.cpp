#include "profile/runtimes/hotspot/methods.h"

#include <algorithm>

#include "profile/base/url.h"

namespace stackwire::runtimes::hotspot {
namespace {

constexpr std::size_t kMaxKnownMethods = 200'000;

/// Decodes a `CompressedLineNumberWriteStream` of share/oops/method.hpp. A byte holds the steps of
/// both index and line, 255 announces two larger ones, and 0 ends the table.
std::vector<JavaMethod::LineStart> decode_java_lines(std::string_view table, int version) {
  const auto take_signed = [&] {
    const std::uint32_t zigzag = take_unsigned5(table, version).value_or(0);
    return (zigzag >> 1) ^ (0U - (zigzag & 1));
  };
  std::vector<JavaMethod::LineStart> lines;
  JavaMethod::LineStart start;
  while (!table.empty() && table.front() != 0) {
    const auto steps = static_cast<std::uint8_t>(table.front());
    table.remove_prefix(1);
    start.bytecode_index += steps == 0xFF ? take_signed() : steps >> 3U;
    start.line += steps == 0xFF ? take_signed() : steps & 7U;
    lines.push_back(start);
  }
  std::ranges::sort(lines, {}, &JavaMethod::LineStart::bytecode_index);
  return lines;
}

}  // namespace

JitCall JavaMethod::call_at(std::uint64_t bytecode_index) const {
  const auto after =
      std::ranges::upper_bound(lines, bytecode_index, {}, &LineStart::bytecode_index);
  const bool has_line = after != lines.begin() && bytecode_index < bytecode.end - bytecode.start;
  return {function, has_line ? std::prev(after)->line : 0};
}

std::uint64_t JavaMethods::constant(std::uint64_t pool, std::uint64_t index) const {
  return index == 0
             ? 0
             : memory_.value<std::uint64_t>(pool + layout_.pool_bytes + 8 * index).value_or(0);
}

std::string JavaMethods::text_of(std::uint64_t symbol) const {
  const std::uint64_t length =
      std::min<std::uint64_t>(field(symbol, layout_.symbol_length), kMaxJitNameLength);
  std::string text = memory_.bytes(symbol + layout_.symbol_text.offset, length).value_or("");
  const bool is_damaged = std::ranges::any_of(text, [](unsigned char byte) { return byte < ' '; });
  return is_damaged ? "" : text;
}

std::optional<JavaMethod> JavaMethods::read_method(std::uint64_t constant_part, std::uint64_t pool,
                                                   std::uint64_t name_symbol) const {
  constexpr std::uint64_t kHasLineTable = 1;
  const std::string name = text_of(name_symbol);
  std::string holder = text_of(field(field(pool, layout_.pool_holder), layout_.class_name));
  if (name.empty() || holder.empty()) return std::nullopt;

  JavaMethod method;
  const auto bytecode_bytes =
      static_cast<std::uint16_t>(field(constant_part, layout_.bytecode_bytes));
  method.bytecode.start = constant_part + layout_.const_method_bytes;
  method.bytecode.end = method.bytecode.start + bytecode_bytes;
  if ((field(constant_part, layout_.method_flags) & kHasLineTable) != 0) {
    // The table follows the bytecode. It does not state its length, but has at most one entry for
    // each instruction.
    std::string table(std::size_t{4} * bytecode_bytes + 16, '\0');
    const native::ProcessMemory::Part part{method.bytecode.end, table};
    table.resize(memory_.read({&part, 1}));
    method.lines = decode_java_lines(table, layout_.version);
  }

  const std::uint64_t source_index =
      layout_.source_index ? field(pool, layout_.source_index)
                           : field(field(pool, layout_.pool_holder), layout_.class_source_index);
  std::string url = text_of(constant(pool, source_index));
  if (!url.empty()) url = locate_source_(holder.substr(0, holder.rfind('/') + 1) + url);
  // A hidden class, such as a lambda's, has its address in its name, which differs in each run.
  holder.resize(std::min(holder.size(), holder.find("+0x")));
  std::ranges::replace(holder, '/', '.');
  const std::uint32_t first_line =
      method.lines.empty() ? 0
                           : std::ranges::min(method.lines, {}, &JavaMethod::LineStart::line).line;
  method.function = std::make_shared<const Function>(
      Function{.name = holder + "." + name,
               .url = url.starts_with('/') ? file_url(url) : url,
               .line = static_cast<std::uint16_t>(first_line) - 1});
  return method;
}

const JavaMethod* JavaMethods::at(std::uint64_t address, std::uint64_t epoch) {
  const auto found = known_.find(address);
  KnownMethod* known = found == known_.end() ? nullptr : &found->second;
  if (known != nullptr && known->epoch == epoch) return &known->method;
  const std::uint64_t constant_part = address % 8 == 0 ? field(address, layout_.const_method) : 0;
  // Nothing can be read of a process that has ended, and what was known of it stays true.
  if (constant_part == 0) return known == nullptr ? nullptr : &known->method;
  const std::uint64_t pool = field(constant_part, layout_.constants);
  const std::uint64_t name_symbol = constant(pool, field(constant_part, layout_.name_index));
  if (known != nullptr && known->name_symbol == name_symbol &&
      known->method.bytecode.start == constant_part + layout_.const_method_bytes) {
    known->epoch = epoch;
    return &known->method;
  }
  std::optional<JavaMethod> method = read_method(constant_part, pool, name_symbol);
  if (!method) return nullptr;
  if (known_.size() >= kMaxKnownMethods) known_.clear();
  return &(known_[address] = {std::move(*method), name_symbol, epoch}).method;
}

}  // namespace stackwire::runtimes::hotspot
