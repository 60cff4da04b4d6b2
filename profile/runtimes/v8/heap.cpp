#include "profile/runtimes/v8/heap.h"

#include <algorithm>
#include <vector>

#include "profile/runtimes/jit/script_frames.h"

namespace stackwire::runtimes {
namespace {

constexpr int kV8MapType = 12;
constexpr int kV8ArrayLength = 8;
constexpr int kV8ArrayData = 16;
/// This limits the size of a table of positions. Even a function of a million lines has a smaller
/// one.
constexpr std::int32_t kMaxV8ByteArray = 16 << 20;
/// The types of the objects that scripts make start above this, and their maps come and go.
constexpr int kLastV8InternalType = 1023;
constexpr std::size_t kMaxV8Maps = 4096;

/// A string's instance type tells how it is stored: src/objects/instance-type.h.
enum class V8StringKind : std::uint8_t {
  sequential = 0,
  cons = 1,
  external = 2,
  slice = 3,
  thin = 5
};
constexpr int kV8StringKindMask = 7;
constexpr int kV8OneByteString = 8;
constexpr int kV8UncachedString = 16;
constexpr int kV8StringLength = 12;
/// The characters, the first half, the parent, or the string that a thin one stands for.
constexpr int kV8StringFirst = 16;
/// The second half, the offset in the parent, or the address of external characters.
constexpr int kV8StringSecond = 24;
/// A string that was put together from more pieces than this is not read.
constexpr std::size_t kMaxV8StringPieces = 20'000;

}  // namespace

int V8Heap::type_of_map(std::uint64_t map) {
  constexpr int kNone = V8Object().type;
  if (!is_v8_pointer(map)) return kNone;
  if (const auto known = types_of_maps_.find(map); known != types_of_maps_.end())
    return known->second;
  const auto type_in = [&](std::uint64_t pointer) {
    return memory_->value<std::uint16_t>(pointer - 1 + kV8MapType).value_or(kNone);
  };
  const std::uint64_t map_of_map = memory_->value<std::uint64_t>(map - 1).value_or(0);
  if (!is_v8_pointer(map_of_map) || type_in(map_of_map) != layout_.types.map) return kNone;
  const int type = type_in(map);
  if (type <= kLastV8InternalType && types_of_maps_.size() < kMaxV8Maps) types_of_maps_[map] = type;
  return type;
}

V8Object V8Heap::object(std::uint64_t pointer) {
  V8Object found{pointer};
  if (!is_v8_pointer(pointer)) return found;
  // A small object at the end of a page gives fewer bytes, and that is enough.
  const native::ProcessMemory::Part head{pointer - 1, found.head};
  if (memory_->read({&head, 1}) > 0) found.type = type_of_map(found.field(0));
  return found;
}

std::uint64_t V8Heap::element(const V8Object& array, std::int64_t index) const {
  if (index < 0 || index >= v8_integer(array.field(kV8ArrayLength)).value_or(0)) return 0;
  return memory_->value<std::uint64_t>(array.address_of(kV8ArrayData + 8 * index)).value_or(0);
}

std::optional<std::string> V8Heap::byte_array(std::uint64_t pointer) {
  const V8Object array = object(pointer);
  if (array.type != layout_.types.byte_array && array.type != layout_.types.trusted_byte_array)
    return std::nullopt;
  const std::int32_t length = v8_integer(array.field(kV8ArrayLength)).value_or(-1);
  if (length < 0 || length > kMaxV8ByteArray) return std::nullopt;
  return memory_->bytes(array.address_of(kV8ArrayData), length);
}

bool V8Heap::append_flat(const V8Object& string, std::size_t from, std::size_t count,
                         std::u16string& text) const {
  std::uint64_t characters = string.address_of(kV8StringFirst);
  if (V8StringKind(string.type & kV8StringKindMask) == V8StringKind::external) {
    if ((string.type & kV8UncachedString) != 0) return false;
    characters = string.field(kV8StringSecond);
  }
  // The text is read in blocks, so that a wrong length costs no more memory than there is to read.
  constexpr std::size_t kBlock = std::size_t{64} << 10;
  const std::size_t width = (string.type & kV8OneByteString) != 0 ? 1 : 2;
  if (text.empty()) text.reserve(count);
  for (std::size_t done = 0; done < count; done += kBlock) {
    const std::size_t length = std::min(kBlock, count - done);
    const auto block = memory_->bytes(characters + (from + done) * width, length * width);
    if (!block) return false;
    text.resize(text.size() + length);
    char16_t* into = text.data() + text.size() - length;
    if (width == 1) {
      std::copy_n(reinterpret_cast<const unsigned char*>(block->data()), length, into);
    } else {
      // NOLINTNEXTLINE(bugprone-not-null-terminated-result): these are bytes.
      std::memcpy(into, block->data(), block->size());
    }
  }
  return true;
}

V8Object V8Heap::part_of_string(std::uint64_t pointer) {
  const V8Object part = object(pointer);
  if (is_v8_pointer(pointer) && part.type == V8Object().type) ++moved_strings_;
  return part;
}

std::optional<std::u16string> V8Heap::text(std::uint64_t pointer, std::size_t most) {
  std::u16string text;
  std::vector<std::uint64_t> pending = {pointer};
  for (std::size_t pieces = 0; !pending.empty() && text.size() < most; ++pieces) {
    V8Object string = part_of_string(pending.back());
    pending.pop_back();
    if (string.type >= layout_.types.first_non_string || pieces == kMaxV8StringPieces)
      return std::nullopt;
    const std::size_t count =
        std::min<std::size_t>(string.field<std::uint32_t>(kV8StringLength), most - text.size());
    const auto kind = [&] { return V8StringKind(string.type & kV8StringKindMask); };
    if (kind() == V8StringKind::cons) pending.push_back(string.field(kV8StringSecond));
    if (kind() == V8StringKind::cons || kind() == V8StringKind::thin) {
      pending.push_back(string.field(kV8StringFirst));
      continue;
    }
    std::size_t from = 0;
    if (kind() == V8StringKind::slice) {
      from = v8_integer(string.field(kV8StringSecond)).value_or(0);
      string = part_of_string(string.field(kV8StringFirst));
      if (kind() == V8StringKind::thin) string = part_of_string(string.field(kV8StringFirst));
    }
    const bool is_flat = kind() == V8StringKind::sequential || kind() == V8StringKind::external;
    if (!is_flat || !append_flat(string, from, count, text)) return std::nullopt;
  }
  return text;
}

std::optional<std::string> V8Heap::name(std::uint64_t pointer) {
  const std::optional<std::u16string> found = text(pointer, kMaxJitNameLength);
  if (!found) return std::nullopt;
  return utf8_of(*found);
}

}  // namespace stackwire::runtimes
