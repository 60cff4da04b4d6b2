#include "profile/native/symbols/jit_symbols.h"

#include <optional>

#include "profile/base/scanning.h"

namespace stackwire::native {
namespace {

/// Takes a number and the space after it off `line`. The JVM writes "0x", and V8 does not.
std::optional<std::uint64_t> take_hex(std::string_view& line) {
  take_prefix(line, "0x");
  return parse_number<std::uint64_t>(take_until(line, ' '), 16);
}

}  // namespace

bool JitSymbols::update(std::string_view file) {
  const std::size_t before = bytes_read_;
  // A last line with no end is still being written.
  for (std::size_t end = 0; (end = file.find('\n', bytes_read_)) != std::string_view::npos;
       bytes_read_ = end + 1) {
    add_line(file.substr(bytes_read_, end - bytes_read_));
  }
  return bytes_read_ != before;
}

void JitSymbols::add_line(std::string_view line) {
  const std::optional<std::uint64_t> start = take_hex(line);
  const std::optional<std::uint64_t> size = take_hex(line);
  if (!start || !size || *start + *size <= *start) return;
  if (line.ends_with('\r')) line.remove_suffix(1);
  auto replaced = code_.lower_bound(*start);
  if (replaced != code_.begin() && std::prev(replaced)->second.end > *start) --replaced;
  code_.erase(replaced, code_.lower_bound(*start + *size));
  code_.emplace(*start, Code{*start + *size, std::string(line)});
}

std::string_view JitSymbols::name_at(ProcessAddress address) const {
  const auto after = code_.upper_bound(raw(address));
  if (after == code_.begin() || raw(address) >= std::prev(after)->second.end) return {};
  return std::prev(after)->second.name;
}

}  // namespace stackwire::native
