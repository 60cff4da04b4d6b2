#include "profile/runtimes/hotspot/java_heap.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "profile/native/machine/byte_reader.h"
#include "profile/runtimes/jit/script_frames.h"

namespace stackwire::runtimes::hotspot {
namespace {

/// The JDK's classes that are read have under a hundred fields.
constexpr std::uint64_t kMaxFieldTableLength = 4096;

struct DeclaredField {
  /// The index of the field's name in the constant pool.
  std::uint32_t name_index = 0;
  std::uint32_t offset = 0;
};

/// Up to 20, a field has six 16-bit numbers. The last two hold its offset above a tag of two bits.
std::vector<DeclaredField> decode_field_array(std::string_view table, std::uint64_t count) {
  constexpr std::size_t kFieldBytes = 12;
  std::vector<DeclaredField> fields;
  for (; fields.size() < count && table.size() >= kFieldBytes; table.remove_prefix(kFieldBytes)) {
    fields.push_back({native::load<std::uint16_t>(table, 2).value_or(0),
                      native::load<std::uint32_t>(table, 8).value_or(0) >> 2U});
  }
  return fields;
}

/// From 21 on, the fields are a stream of numbers. See share/oops/fieldInfo.hpp.
std::vector<DeclaredField> decode_field_stream(std::string_view table, int version) {
  // A number follows for each of these flags: an initial value, a generic signature, a group.
  constexpr std::uint32_t kFlagsWithNumbers = 1U | 4U | 16U;
  const auto take = [&] { return take_unsigned5(table, version).value_or(0); };
  const std::uint32_t count = take();
  take();  // The number of fields that the JVM has added.
  std::vector<DeclaredField> fields;
  while (fields.size() < count && !table.empty()) {
    const std::uint32_t name_index = take();
    take();  // The signature.
    fields.push_back({name_index, take()});
    take();  // The access flags.
    for (int left = std::popcount(take() & kFlagsWithNumbers); left > 0; --left) take();
  }
  return fields;
}

/// Returns 0 if the object has no such field.
std::uint64_t address_of_field(JavaHeap::Object object, std::string_view field) {
  if (!object) return 0;
  const auto found = object.type->fields.find(field);
  return found == object.type->fields.end() ? 0 : object.address + found->second;
}

}  // namespace

std::uint64_t JavaHeap::header_bytes() const {
  if (flags_.compact_headers.is_on) return 8;
  const JvmFlag& compressed = flags_.compressed_class_pointers;
  return compressed.is_on || compressed.address == 0 ? 12 : 16;
}

std::uint64_t JavaHeap::class_of(std::uint64_t object) const {
  constexpr unsigned kCompactClassShift = 42;
  if (object == 0) return 0;
  if (header_bytes() == 16) return field(object, {8, 8});
  const std::uint64_t narrow =
      header_bytes() == 8 ? field(object, {0, 8}) >> kCompactClassShift : field(object, {8, 4});
  if (narrow == 0) return 0;
  return field(0, layout_.class_base) + (narrow << (field(0, layout_.class_shift) % 32));
}

std::string JavaHeap::name_of(std::uint64_t klass) const {
  return symbol_text(layout_, memory_, field(klass, layout_.class_name));
}

JavaClass JavaHeap::read_class(std::uint64_t klass) const {
  // The table is an `Array`, which has its length in the first four bytes.
  const bool is_stream = !layout_.field_count;
  const std::uint64_t array = field(klass, layout_.class_fields);
  const std::uint64_t length = std::min(field(array, {0, 4}), kMaxFieldTableLength);
  const std::string table = memory_.bytes(array + 4, is_stream ? length : 2 * length).value_or("");
  const std::uint64_t pool = field(klass, layout_.class_constants);
  JavaClass type{klass, field(klass, layout_.class_layout) / 8 * 8};
  for (const auto [name_index, offset] :
       is_stream ? decode_field_stream(table, layout_.version)
                 : decode_field_array(table, field(klass, layout_.field_count)))
    type.fields[pool_text(layout_, memory_, pool, name_index)] = offset;
  return type;
}

JavaHeap::Object JavaHeap::object_at(std::uint64_t address, std::string_view class_name) {
  constexpr int kMaxSuperclasses = 32;
  const auto known = classes_.find(class_name);
  std::uint64_t klass = class_of(address);
  for (int depth = 0; klass != 0 && depth < kMaxSuperclasses; ++depth) {
    if (known != classes_.end()) {
      if (klass == known->second.address) return {address, &known->second};
    } else if (name_of(klass) == class_name) {
      return {address, &(classes_[std::string(class_name)] = read_class(klass))};
    }
    klass = field(klass, layout_.superclass);
  }
  return {};
}

std::uint64_t JavaHeap::root_at(std::uint64_t slot) const {
  const std::uint64_t pointer = slot == 0 ? 0 : field(slot, {0, 8});
  const JvmFlag& generational = flags_.generational_zgc;
  const bool is_colored = generational.address != 0 ? generational.is_on : layout_.version >= 24;
  if (!flags_.zgc.is_on || !is_colored) return pointer;
  // Generational ZGC sets one of the bits 12 to 15, and puts the address directly above that bit.
  // See share/gc/z/zAddress.hpp. The pointers of the older ZGC can be used as they are.
  return pointer >> (std::countr_zero((pointer & 0xF000U) | 0x8000U) + 1);
}

std::uint64_t JavaHeap::decompressed(std::uint32_t narrow) const {
  if (narrow == 0) return 0;
  return field(0, layout_.object_base) +
         (std::uint64_t{narrow} << (field(0, layout_.object_shift) % 32));
}

std::uint64_t JavaHeap::reference_at(std::uint64_t slot) const {
  if (slot == 0 || !flags_.compressed_oops.is_on) return root_at(slot);
  return decompressed(memory_.value<std::uint32_t>(slot).value_or(0));
}

std::uint64_t JavaHeap::reference(Object object, std::string_view field_name) const {
  return reference_at(address_of_field(object, field_name));
}

std::uint64_t JavaHeap::first_item_of(std::uint64_t array) const {
  // The third byte of an array class's layout is the offset of the first item.
  return array + (field(class_of(array), layout_.class_layout) >> 16U & 0xFFU);
}

std::vector<std::uint64_t> JavaHeap::items_of(std::uint64_t array, std::size_t limit) const {
  std::vector<std::uint64_t> items;
  if (!class_name_of(array).starts_with("[L")) return items;
  const std::uint64_t first = first_item_of(array);
  const std::uint64_t item_bytes = flags_.compressed_oops.is_on ? 4 : 8;
  const std::uint64_t length = std::min<std::uint64_t>(field(array, {header_bytes(), 4}), limit);
  for (std::uint64_t i = 0; i < length; ++i) {
    if (const std::uint64_t item = reference_at(first + item_bytes * i); item != 0)
      items.push_back(item);
  }
  return items;
}

JavaHeap::Object JavaHeap::statics_of(std::uint64_t klass) {
  // Static fields lie in the class's `Class` object.
  const std::uint64_t mirror = root_at(field(klass, layout_.class_mirror));
  if (mirror == 0) return {};
  const auto [known, is_new] = classes_.try_emplace(name_of(klass));
  if (is_new) known->second = read_class(klass);
  return {mirror, &known->second};
}

std::uint64_t JavaHeap::long_integer(Object object, std::string_view field_name) const {
  return memory_.value<std::uint64_t>(address_of_field(object, field_name)).value_or(0);
}

std::int32_t JavaHeap::integer(Object object, std::string_view field_name) const {
  return memory_.value<std::int32_t>(address_of_field(object, field_name)).value_or(0);
}

std::string JavaHeap::text_at(std::uint64_t address) {
  const Object string = object_at(address, "java/lang/String");
  const std::uint64_t array = string ? reference(string, "value") : address;
  const std::uint64_t klass = class_of(array);
  // A string has a char[] in 8. Later it has a byte[], which holds Latin-1 or UTF-16.
  const std::string type = name_of(klass);
  if (type != "[C" && type != "[B") return {};
  const bool is_latin1 =
      type == "[B" && memory_.value<std::uint8_t>(address_of_field(string, "coder")) == 0;
  const std::uint64_t size = field(array, {header_bytes(), 4}) * (type == "[C" ? 2 : 1);
  const std::string bytes =
      memory_.bytes(first_item_of(array), std::min<std::uint64_t>(size, kMaxJitNameLength))
          .value_or("");
  std::u16string text(is_latin1 ? bytes.size() : bytes.size() / 2, u' ');
  if (is_latin1) {
    std::ranges::transform(bytes, text.begin(), [](unsigned char byte) { return char16_t{byte}; });
  } else {
    std::memcpy(text.data(), bytes.data(), 2 * text.size());
  }
  return utf8_of(text);
}

}  // namespace stackwire::runtimes::hotspot
