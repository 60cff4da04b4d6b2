#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <optional>
#include <string>

#include "profile/native/machine/byte_reader.h"
#include "profile/runtimes/v8/layout.h"

namespace stackwire::runtimes {

/// V8 tags a pointer to an object by adding 1 to it. Objects are aligned to 8 bytes.
constexpr bool is_v8_pointer(std::uint64_t word) { return word % 8 == 1 && word >> 56 == 0; }

/// Decodes a small integer, or Smi, which fills the upper half of a word.
constexpr std::optional<std::int32_t> v8_integer(std::uint64_t word) {
  if (static_cast<std::uint32_t>(word) != 0) return std::nullopt;
  return static_cast<std::int32_t>(word >> 32);
}

/// The start of an object in V8's heap.
struct V8Object {
  /// The tagged pointer by which other objects refer to this one.
  std::uint64_t pointer = 0;
  /// The instance type, or 0xFFFF if `pointer` leads to no object.
  int type = 0xFFFF;
  std::array<char, 128> head{};

  /// Returns 0 for an offset beyond `head`.
  template <class T = std::uint64_t>
  [[nodiscard]] T field(int offset) const {
    return native::load<T>({head.data(), head.size()}, offset).value_or(0);
  }
  [[nodiscard]] std::uint64_t address_of(std::uint64_t offset) const {
    return pointer - 1 + offset;
  }
};

/// Reads objects of a heap that keeps running. An object may have moved since its pointer was
/// taken, so a caller checks the type of each before it believes a field.
class V8Heap {
 public:
  V8Heap(V8Layout layout, std::shared_ptr<const native::ProcessMemory> memory)
      : layout_(std::move(layout)), memory_(std::move(memory)) {}

  [[nodiscard]] const V8Layout& layout() const { return layout_; }
  [[nodiscard]] const native::ProcessMemory& memory() const { return *memory_; }

  V8Object object(std::uint64_t pointer);
  /// Returns the instance type of the objects that have this map, as in `V8Object::type`.
  int type_of_map(std::uint64_t map);
  /// Returns an element of any kind of fixed array, or 0 if there is no such element.
  [[nodiscard]] std::uint64_t element(const V8Object& array, std::int64_t index) const;
  /// Returns nothing unless it is a byte array.
  std::optional<std::string> byte_array(std::uint64_t pointer);
  /// Returns the first `most` characters. Returns nothing unless it is a string whose characters
  /// can be reached.
  std::optional<std::u16string> text(std::uint64_t pointer, std::size_t most);
  /// Returns a string as UTF-8, cut to the length limit for names.
  std::optional<std::string> name(std::uint64_t pointer);
  /// Counts the strings that could not be read because a pointer led to no object. The collector
  /// updates a pointer only after it has moved the object, so a later read will succeed.
  [[nodiscard]] std::uint64_t moved_strings() const { return moved_strings_; }

 private:
  V8Object part_of_string(std::uint64_t pointer);
  bool append_flat(const V8Object& string, std::size_t from, std::size_t count,
                   std::u16string& text) const;

  V8Layout layout_;
  std::shared_ptr<const native::ProcessMemory> memory_;
  /// It holds only the maps of V8's own kinds of object, which never move.
  boost::unordered_flat_map<std::uint64_t, int> types_of_maps_;
  std::uint64_t moved_strings_ = 0;
};

}  // namespace stackwire::runtimes
