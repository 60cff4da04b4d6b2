#include "profile/runtimes/ruby/objects.h"

#include "profile/runtimes/jit/script_frames.h"

namespace stackwire::runtimes::ruby {
namespace {

/// This flag is set if an array's items are inside the object, or if a string's bytes are outside.
constexpr std::uint64_t kEmbeddingFlag = 1U << 13;

/// Returns 0 if `array` is not an array, or is too short.
std::uint64_t item_of(const Pages& pages, std::uint64_t array, std::uint64_t index) {
  constexpr std::uint64_t kMostEmbeddedItems = 78;
  if (type_of(pages, array) != ValueType::array) return 0;
  if ((pages.at(array) & kEmbeddingFlag) != 0)
    return index < kMostEmbeddedItems ? pages.at(array + 16 + 8 * index) : 0;
  return index < pages.at(array + 16) ? pages.at(pages.at(array + 32) + 8 * index) : 0;
}

}  // namespace

ValueType type_of(const Pages& pages, std::uint64_t value) {
  constexpr std::uint64_t kLowestObject = 4096;
  if (value % 8 != 0 || value < kLowestObject) return ValueType::none;
  return static_cast<ValueType>(pages.at(value) & 31);
}

/// `ruby_global_symbols` is not exported. It is a count, a table and the array of names, in which
/// an operator's id is its character.
bool Objects::find_symbols(const Pages& pages) {
  constexpr std::uint64_t kSearchedBytes = 64 << 10;
  constexpr std::uint64_t kFewestSymbols = 500;
  const std::uint64_t end = end_of_data_ / 8 * 8;
  for (std::uint64_t distance = 8; distance <= kSearchedBytes; distance += 8) {
    symbols_ = end - distance;
    const std::uint64_t count = pages.at(symbols_ - 16);
    if (count >= kFewestSymbols && count < 1U << 28 && name_of_id(pages, '+') == "+") return true;
  }
  symbols_ = 0;
  return false;
}

std::string Objects::string_at(const Pages& pages, std::uint64_t string) const {
  if (type_of(pages, string) != ValueType::string) return "";
  const std::uint64_t flags = pages.at(string);
  const bool is_embedded = (flags & kEmbeddingFlag) == 0;
  // Ruby 3.1 has the length of a short string in its flags.
  const bool is_packed = is_embedded && version_ < 32;
  const std::uint64_t length = is_packed ? flags >> 14 & 31 : pages.at(string + 16);
  const std::uint64_t bytes = is_embedded ? string + (is_packed ? 16 : 24) : pages.at(string + 24);
  return length <= kMaxJitNameLength ? pages.bytes(bytes, length).value_or("") : "";
}

/// The names are in arrays of 512 pairs of a string and a symbol: see symbol.c.
std::string Objects::name_of_id(const Pages& pages, std::uint64_t id) const {
  constexpr std::uint64_t kAboveOperators = 1024;
  constexpr std::uint64_t kNamesInAnArray = 512;
  const std::uint64_t serial = id < kAboveOperators ? id : id >> 4;
  const std::uint64_t names = item_of(pages, pages.at(symbols_), serial / kNamesInAnArray);
  return string_at(pages, item_of(pages, names, 2 * (serial % kNamesInAnArray)));
}

std::string Objects::path_at(const Pages& pages, std::uint64_t path) const {
  if (type_of(pages, path) != ValueType::array) return string_at(pages, path);
  const std::string full = string_at(pages, item_of(pages, path, 1));
  return full.empty() ? string_at(pages, item_of(pages, path, 0)) : full;
}

/// An `st_table` has the bounds of its entries at 32 and 40, and the entries at 48.
std::string Objects::name_in_variable_table(const Pages& pages, std::uint64_t table) const {
  constexpr std::uint64_t kMostEntries = 16;
  constexpr std::uint64_t kEntryBytes = 24;
  for (std::uint64_t i = 0; i < std::min(pages.at(table + 40), kMostEntries); ++i) {
    const std::uint64_t entry = pages.at(table + 48) + kEntryBytes * i;
    if (name_of_id(pages, pages.at(entry + 8)) == "__classpath__")
      return string_at(pages, pages.at(entry + 16));
  }
  return "";
}

std::string Objects::name_of_class(const Pages& pages, std::uint64_t klass) const {
  const ValueType type = type_of(pages, klass);
  if (type != ValueType::klass && type != ValueType::module) return "";
  // Up to 3.2 the name is an instance variable, and the first one that a class gets.
  if (version_ < 32) return name_in_variable_table(pages, pages.at(pages.at(klass + 24) + 8));
  if (version_ < 33) return string_at(pages, pages.at(pages.at(klass + 32)));
  // From 3.3 it is the last field of the class, whose place differs between builds, and its only
  // string.
  constexpr std::uint64_t kClassBytes = 160;
  const std::uint64_t string_class =
      pages.at(item_of(pages, item_of(pages, pages.at(symbols_), 0), 2UL * '+') + 8);
  for (std::uint64_t offset = kClassBytes - 8; offset >= kClassBytes - 32; offset -= 8) {
    const std::uint64_t field = pages.at(klass + offset);
    if (type_of(pages, field) == ValueType::string && pages.at(field + 8) == string_class)
      return string_at(pages, field);
  }
  return "";
}

}  // namespace stackwire::runtimes::ruby
