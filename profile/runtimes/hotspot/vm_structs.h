#pragma once

#include <initializer_list>
#include <map>
#include <string>

#include "profile/native/machine/process_memory.h"
#include "profile/native/splice/script_reader.h"

namespace stackwire::runtimes::hotspot {

/// A member of one of HotSpot's C++ classes.
struct Field {
  /// For a static member, this is its address.
  std::uint64_t offset = 0;
  /// The size is 0 if this version does not have the member.
  std::uint8_t bytes = 0;

  explicit operator bool() const { return bytes != 0; }
};

/// Returns a member's value, which is 0 if it cannot be read. `object` is 0 for a static member.
std::uint64_t read_field(const native::ProcessMemory& memory, std::uint64_t object, Field field);

/// Returns a C string, cut to `max_length` characters.
std::string read_name(const native::ProcessMemory& memory, std::uint64_t address,
                      std::size_t max_length = 96);

/// The addresses of the variables that describe libjvm's tables, by their names.
using TableVariables = std::map<std::string, std::uint64_t, std::less<>>;
TableVariables table_variables(const native::LoadedBinary& binary);

/// Whether the JVM has made its code cache and its first stubs. libjvm fills its tables while it is
/// being loaded, so they are complete only if they are read after this has become true.
bool has_created_vm(const TableVariables& variables, const native::ProcessMemory& memory);

/// The tables in which libjvm describes its own classes for the Serviceability Agent. See
/// share/runtime/vmStructs.cpp.
class VmStructs {
 public:
  /// Members move between classes and change their names. The first name that exists counts.
  using Names = std::initializer_list<std::string_view>;

  VmStructs(const TableVariables& variables, const native::ProcessMemory& memory);

  [[nodiscard]] std::uint64_t size_of(std::string_view type) const;
  [[nodiscard]] std::string_view type_of(std::string_view member) const;
  [[nodiscard]] Field optional(Names names) const;
  /// Throws `Error` if there is no such member.
  [[nodiscard]] Field required(Names names) const;

 private:
  struct Member {
    Field field;
    std::string type;
  };

  std::map<std::string, std::uint64_t, std::less<>> sizes_;
  std::map<std::string, Member, std::less<>> members_;
};

}  // namespace stackwire::runtimes::hotspot
