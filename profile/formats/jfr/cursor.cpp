#include "profile/formats/jfr/cursor.h"

#include <boost/locale/encoding_utf.hpp>

#include "profile/base/budget.h"
#include "profile/base/error.h"

namespace stackwire::jfr {

std::string_view Cursor::bytes(std::uint64_t count) {
  if (count > rest_.size()) throw Error("a record ends early");
  budget::spend_bytes(count);
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

std::uint64_t Cursor::big_endian(std::size_t size) {
  std::uint64_t number = 0;
  for (const unsigned char byte : bytes(size)) number = number << 8 | byte;
  return number;
}

std::uint64_t Cursor::varint() {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 56; shift += 7) {
    const std::uint64_t byte = big_endian(1);
    number |= (byte & 0x7F) << shift;
    if (byte < 0x80) return number;
  }
  return number | big_endian(1) << 56;
}

std::uint64_t Cursor::count() {
  const std::uint64_t number = varint();
  if (number > rest_.size()) throw Error("a list is longer than its record");
  return number;
}

Cursor::Text Cursor::text() {
  constexpr std::uint64_t kNull = 0, kEmpty = 1, kPooled = 2, kUtf8 = 3, kUtf16 = 4, kLatin1 = 5;
  const std::uint64_t encoding = big_endian(1);
  if (encoding == kNull || encoding == kEmpty) return {};
  if (encoding == kPooled) return {.pool_key = varint(), .is_pooled = true};
  if (encoding == kUtf8) return {std::string(bytes(count()))};
  if (encoding > kLatin1) throw Error("a string has an unknown encoding");
  std::u16string units(count(), 0);
  for (char16_t& unit : units)
    unit = static_cast<char16_t>(encoding == kUtf16 ? varint() : big_endian(1));
  return {boost::locale::conv::utf_to_utf<char>(units)};
}

}  // namespace stackwire::jfr
