#include "profile/runtimes/cpython/objects.h"

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cstring>

#include "profile/runtimes/jit/script_frames.h"

namespace stackwire::runtimes::cpython {
namespace {

/// This limits the size of a line table. Even a module of a million lines has a smaller one.
constexpr std::uint64_t kMaxBytesLength = std::uint64_t{16} << 20;
/// An instance with more attributes is not searched to its end.
constexpr std::uint64_t kMaxAttributes = 128;
constexpr std::uint64_t kMaxItems = 16'384;

}  // namespace

std::optional<std::string> Objects::text(std::uint64_t object) const {
  // `PyASCIIObject` of Include/cpython/unicodeobject.h. Names are always compact.
  struct Fields {
    std::uint64_t length, hash, state;
  };
  const auto fields = memory_->value<Fields>(object + layout_.object.size);
  if (!fields) return std::nullopt;
  const std::uint64_t length = std::min<std::uint64_t>(fields->length, kMaxJitNameLength);
  const std::uint64_t state = fields->state >> layout_.text.kind_bit;
  const std::uint64_t width = state & 7;
  const bool is_compact = (state & 8) != 0;
  const bool is_ascii = (state & 16) != 0;
  if (!is_compact || (width != 1 && width != 2 && width != 4)) return std::nullopt;
  const std::uint64_t start = is_ascii ? layout_.text.ascii_size : layout_.text.compact_size;
  std::optional<std::string> stored = memory_->bytes(object + start, length * width);
  if (!stored || is_ascii) return stored;
  std::u32string characters(length, 0);
  for (std::size_t i = 0; i < length; ++i)
    std::memcpy(&characters[i], stored->data() + i * width, width);
  std::string utf8;
  for (const char32_t& character : characters) {
    // Python holds each byte of a path that is not UTF-8 as one of these lone surrogates: PEP 383.
    const bool is_byte = character >= 0xDC80 && character <= 0xDCFF;
    utf8 += is_byte ? std::string(1, static_cast<char>(character))
                    : boost::locale::conv::utf_to_utf<char>(&character, &character + 1);
  }
  return utf8;
}

std::optional<std::string> Objects::bytes(std::uint64_t object) const {
  // `PyBytesObject` has its size, its hash, and then its bytes.
  const std::uint64_t fields = object + layout_.object.size;
  const std::uint64_t size = word(fields);
  return size > kMaxBytesLength ? std::nullopt : memory_->bytes(fields + 16, size);
}

std::optional<std::int32_t> Objects::small_integer(std::uint64_t object) const {
  // The number of digits comes first. From 3.12 it lies above a sign of two bits and a flag.
  const std::uint64_t size = field(object, 0);
  const std::uint64_t digits = layout_.minor >= 12 ? size >> 3 : size;
  const bool is_negative = layout_.minor >= 12 && (size & 3) == 2;
  if (digits > 1 || is_negative || type_name(object) != "int") return std::nullopt;
  return digits == 0 ? 0 : memory_->value<std::int32_t>(object + layout_.object.size + 8);
}

std::string Objects::type_name(std::uint64_t object) const {
  std::array<char, 32> name{};
  const native::ProcessMemory::Part part{field(type_of(object), 1), name};
  return {name.data(), strnlen(name.data(), part.address == 0 ? 0 : memory_->read({&part, 1}))};
}

std::uint64_t Objects::look_up(std::uint64_t keys, std::uint64_t values, std::uint64_t limit,
                               const Match& match) const {
  // `PyDictKeysObject`: a header, a hash index, and then the entries in the order of their
  // insertion.
  const bool is_old = layout_.minor < 11;
  const std::uint64_t sizes = word(keys + 8);
  const std::uint64_t entries = is_old ? keys + 40 + sizes * (sizes < 256 ? 1 : 2)
                                       : keys + 32 + (std::uint64_t{1} << ((sizes >> 8) & 31));
  const bool has_hashes = is_old || ((sizes >> 16) & 255) == 0;
  const std::uint64_t count = std::min(word(keys + (is_old ? 32 : 24)), limit);
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint64_t key = has_hashes ? entries + 24 * i + 8 : entries + 16 * i;
    const std::uint64_t value_address = values != 0 ? values + 8 * i : key + 8;
    if (match(word(key), value_address)) return word(value_address);
  }
  return 0;
}

std::uint64_t Objects::look_up_in(std::uint64_t dictionary, std::uint64_t limit,
                                  const Match& match) const {
  // `PyDictObject` has its size, a version, its keys, and its values if the keys are shared.
  const std::uint64_t values = field(dictionary, 3);
  const std::uint64_t values_header = values != 0 && layout_.minor >= 13 ? 8 : 0;
  return look_up(field(dictionary, 2), values + values_header, limit, match);
}

std::uint64_t Objects::find_item(std::uint64_t dictionary, const Match& match) const {
  return look_up_in(dictionary, kMaxItems, match);
}

std::uint64_t Objects::item(std::uint64_t dictionary, std::string_view name) const {
  return find_item(dictionary, [&](std::uint64_t key, std::uint64_t /*value_address*/) {
    return field(key, 0) == name.size() && text(key) == name;
  });
}

std::uint64_t Objects::attribute(std::uint64_t instance, std::string_view name) const {
  return find_attribute(instance, [&](std::uint64_t key, std::uint64_t /*value_address*/) {
    return field(key, 0) == name.size() && text(key) == name;
  });
}

std::uint64_t Objects::find_attribute(std::uint64_t instance, const Match& match) const {
  const int minor = layout_.minor;
  const std::uint64_t type = word(instance + layout_.object.type);
  // From 3.11 an instance has a dictionary only once something has asked for it, and until then
  // just the values. See `_PyObject_ManagedDictPointer` in Include/internal/pycore_object.h.
  const std::uint64_t dictionary = word(minor < 11 ? instance + word(type + layout_.type.dictoffset)
                                                   : instance + layout_.object.managed_dict);
  const std::uint64_t values_header = minor >= 13 ? 8 : 0;
  if (dictionary != 0 && dictionary % 2 == 0) return look_up_in(dictionary, kMaxAttributes, match);
  if (minor < 11) return 0;
  // From 3.13 the values follow the instance, and from 3.14 also the slots of its bases.
  constexpr std::uint64_t kBasicSizeField = 2;
  const std::uint64_t slots_end = minor >= 14 ? field(type, kBasicSizeField) : 0;
  const std::uint64_t values =
      minor == 11   ? word(instance - 32)
      : minor == 12 ? dictionary + 1
                    : instance + std::max<std::uint64_t>(slots_end, layout_.object.size);
  return look_up(word(type + layout_.type.cached_keys), values + values_header, kMaxAttributes,
                 match);
}

std::uint64_t Objects::slot(std::uint64_t instance, std::string_view name) const {
  // `tp_members` is an array of `PyMemberDef`, which has a name, a type and an offset.
  constexpr std::uint64_t kMembersField = 28;
  constexpr std::uint64_t kMemberBytes = 40;
  const std::string wanted = std::string(name) + '\0';
  std::uint64_t member = field(type_of(instance), kMembersField);
  for (std::uint64_t left = kMaxAttributes; left > 0 && word(member) != 0;
       --left, member += kMemberBytes) {
    if (memory_->bytes(word(member), wanted.size()) == wanted)
      return word(instance + word(member + 16));
  }
  return 0;
}

std::int32_t Objects::tid_of(std::uint64_t thread_state) const {
  return layout_.minor >= 11
             ? static_cast<std::int32_t>(word(thread_state + layout_.thread.native_thread_id))
             : tid_of_pthread(word(thread_state + layout_.thread.thread_id));
}

std::int32_t Objects::tid_of_pthread(std::uint64_t pthread) const {
  // A `pthread_t` points to the C library's descriptor, which has the id.
  constexpr std::uint32_t kMuslTid = 0x30;
  constexpr std::int32_t kHighestTid = 1 << 22;
  for (const std::uint32_t place : {layout_.glibc_tid, kMuslTid}) {
    const std::int32_t tid = memory_->value<std::int32_t>(pthread + place).value_or(0);
    if (tid > 0 && tid <= kHighestTid) return tid;
  }
  return 0;
}

std::optional<std::uint64_t> Objects::gil_holder(std::uint64_t futex,
                                                 std::uint64_t interpreter) const {
  // `_gil_runtime_state` begins with the switch interval, the last holder and whether it is locked.
  // Two conditions and two mutexes follow, whose sizes depend on the C library, so the beginning is
  // searched for.
  constexpr std::size_t kWords = 26;
  constexpr std::uint64_t kLongestInterval = 1'000'000'000;
  const auto words = memory_->value<std::array<std::uint64_t, kWords>>(futex / 8 * 8 - 8 * kWords);
  if (!words) return std::nullopt;
  for (std::size_t i = 0; i + 4 <= kWords; ++i) {
    const std::uint64_t interval = words->at(i);
    const std::uint64_t holder = words->at(i + 1);
    const bool fits = interval > 0 && interval <= kLongestInterval &&
                      holder > kLongestInterval / 1000 &&
                      static_cast<std::uint32_t>(words->at(i + 2)) <= 1;
    if (fits && word(holder + layout_.thread.interp) == interpreter) return holder;
  }
  return std::nullopt;
}

}  // namespace stackwire::runtimes::cpython
