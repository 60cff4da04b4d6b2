#pragma once

#include <map>
#include <vector>

#include "profile/runtimes/hotspot/jvm_flags.h"
#include "profile/runtimes/hotspot/layout.h"

namespace stackwire::runtimes::hotspot {

/// One of the JDK's own classes. These are never unloaded.
struct JavaClass {
  std::uint64_t address = 0;
  std::uint64_t instance_bytes = 0;
  /// The offsets of the fields that the class itself declares, by their names.
  std::map<std::string, std::uint64_t, std::less<>> fields;
};

/// Reads Java objects with any collector and any form of header. The collector may move an object
/// at any time, so the class of each is checked, and a reader must expect to find nothing.
class JavaHeap {
 public:
  struct Object {
    std::uint64_t address = 0;
    /// It is null if no object of the wanted class was found. All fields then read as 0.
    const JavaClass* type = nullptr;

    explicit operator bool() const { return type != nullptr; }
  };

  JavaHeap(const JvmLayout& layout, const JvmFlags& flags, const native::ProcessMemory& memory)
      : layout_(layout), flags_(flags), memory_(memory) {}

  /// Returns the object at `address`, if it is of this class, such as "java/lang/Thread", or of a
  /// subclass.
  Object object_at(std::uint64_t address, std::string_view class_name);
  /// Returns the address that a field refers to, or 0.
  [[nodiscard]] std::uint64_t reference(Object object, std::string_view field) const;
  [[nodiscard]] std::int32_t integer(Object object, std::string_view field) const;
  [[nodiscard]] std::uint64_t long_integer(Object object, std::string_view field) const;
  /// Returns the address that a field or an item of an array refers to, given where that lies.
  [[nodiscard]] std::uint64_t reference_at(std::uint64_t slot) const;
  /// Returns the address that a compressed reference stands for.
  [[nodiscard]] std::uint64_t decompressed(std::uint32_t narrow) const;
  /// Returns the addresses in an array of references, without the nulls, from its first `limit`
  /// items.
  [[nodiscard]] std::vector<std::uint64_t> items_of(std::uint64_t array, std::size_t limit) const;
  /// Returns the static fields of a class that the JDK's own loader has loaded, as an object.
  Object statics_of(std::uint64_t klass);
  /// Returns a name such as "java/lang/Thread", or an empty one if no object is at that address.
  [[nodiscard]] std::string class_name_of(std::uint64_t object) const {
    return name_of(class_of(object));
  }
  [[nodiscard]] std::string name_of(std::uint64_t klass) const;
  /// Returns the address in one of the JVM's own references to an object, which are never
  /// compressed.
  [[nodiscard]] std::uint64_t root_at(std::uint64_t slot) const;
  /// Returns the text of a `String` or a `char[]`.
  std::string text_at(std::uint64_t address);

 private:
  [[nodiscard]] std::uint64_t field(std::uint64_t object, Field member) const {
    return read_field(memory_, object, member);
  }
  [[nodiscard]] std::uint64_t header_bytes() const;
  [[nodiscard]] std::uint64_t class_of(std::uint64_t object) const;
  [[nodiscard]] std::uint64_t first_item_of(std::uint64_t array) const;
  [[nodiscard]] JavaClass read_class(std::uint64_t klass) const;

  const JvmLayout& layout_;
  const JvmFlags& flags_;
  const native::ProcessMemory& memory_;
  std::map<std::string, JavaClass, std::less<>> classes_;
};

}  // namespace stackwire::runtimes::hotspot
