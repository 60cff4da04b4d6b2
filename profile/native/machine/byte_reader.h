#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace stackwire::native {

static_assert(std::endian::native == std::endian::little, "profiles are read as little-endian");

/// Returns the value at `offset`, aligned or not, if all of it is inside `bytes`.
template <class T>
std::optional<T> load(std::string_view bytes, std::uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

/// Takes an unsigned LEB128 number off `bytes`. Returns nothing if it is cut short or too long.
inline std::optional<std::uint64_t> take_leb128(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

/// Reads fields one after another. Past the end it gives zeros and is no longer `ok`, so a whole
/// record is read first and checked once.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view bytes(std::uint64_t count, std::size_t each = 1) {
    if (count > rest_.size() / each) {
      ok_ = false;
      rest_ = {};
      return {};
    }
    const std::string_view taken = rest_.substr(0, count * each);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  void skip(std::uint64_t count, std::size_t each = 1) { bytes(count, each); }

  std::uint8_t u8() { return read<std::uint8_t>(); }
  std::uint16_t u16() { return read<std::uint16_t>(); }
  std::uint32_t u32() { return read<std::uint32_t>(); }
  std::int32_t i32() { return read<std::int32_t>(); }
  std::uint64_t u64() { return read<std::uint64_t>(); }
  /// Reads the low 32 bits of an unsigned LEB128 number.
  std::uint32_t leb128() {
    const std::optional<std::uint64_t> value = take_leb128(rest_);
    ok_ = ok_ && value;
    return static_cast<std::uint32_t>(value.value_or(0));
  }
  /// Reads the text in a field of `size` bytes, up to its first NUL.
  std::string_view text(std::uint64_t size) {
    const std::string_view field = bytes(size);
    return field.substr(0, field.find('\0'));
  }

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  template <class T>
  T read() {
    return load<T>(bytes(sizeof(T)), 0).value_or(0);
  }

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace stackwire::native
