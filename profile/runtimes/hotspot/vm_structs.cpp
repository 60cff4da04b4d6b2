#include "profile/runtimes/hotspot/vm_structs.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "profile/base/error.h"
#include "profile/native/machine/byte_reader.h"

namespace stackwire::runtimes::hotspot {
namespace {

/// Steps through the rows of the table "Struct" or "Type".
class VmTable {
 public:
  VmTable(const TableVariables& variables, const native::ProcessMemory& memory, std::string name)
      : variables_(variables), memory_(memory), name_(std::move(name)) {}

  /// Returns where a column lies in each row.
  [[nodiscard]] std::uint64_t column(const std::string& title) const {
    return variable("Entry" + title + "Offset");
  }

  /// Moves to the next row. Returns false at the end.
  bool next() {
    // A libjvm describes under a thousand members, and as many types.
    constexpr std::uint64_t kMaxRows = 4096;
    constexpr std::uint64_t kMaxRowBytes = 256;
    if (rows_ == kMaxRows || stride_ > kMaxRowBytes) return false;
    row_ = memory_.bytes(first_row_ + stride_ * rows_++, stride_).value_or("");
    return number(type_name_) != 0;
  }

  [[nodiscard]] std::uint64_t number(std::uint64_t offset) const {
    return native::load<std::uint64_t>(row_, offset).value_or(0);
  }
  const std::string& text(std::uint64_t offset) {
    const auto [known, added] = texts_.try_emplace(number(offset));
    if (added) known->second = read_name(memory_, known->first);
    return known->second;
  }
  const std::string& type_name() { return text(type_name_); }

 private:
  [[nodiscard]] std::uint64_t variable(const std::string& suffix) const {
    const auto found = variables_.find("gHotSpotVM" + name_ + suffix);
    return found == variables_.end() ? 0 : memory_.value<std::uint64_t>(found->second).value_or(0);
  }

  const TableVariables& variables_;
  const native::ProcessMemory& memory_;
  std::string name_;
  std::uint64_t first_row_ = variable("s");
  std::uint64_t stride_ = variable("EntryArrayStride");
  std::uint64_t type_name_ = column("TypeName");
  std::uint64_t rows_ = 0;
  std::string row_;
  /// By their addresses. Most names of types occur in many rows.
  boost::unordered_flat_map<std::uint64_t, std::string> texts_;
};

}  // namespace

std::uint64_t read_field(const native::ProcessMemory& memory, std::uint64_t object, Field field) {
  std::uint64_t value = 0;
  return field && memory.fill(object + field.offset, {reinterpret_cast<char*>(&value), field.bytes})
             ? value
             : 0;
}

std::string read_name(const native::ProcessMemory& memory, std::uint64_t address,
                      std::size_t max_length) {
  std::string text(max_length, '\0');
  const native::ProcessMemory::Part part{address, text};
  text.resize(address == 0 ? 0 : memory.read({&part, 1}));
  return text.substr(0, text.find('\0'));
}

TableVariables table_variables(const native::LoadedBinary& binary) {
  TableVariables variables;
  for (const auto& variable : binary.list_exports("gHotSpotVM"))
    variables.emplace(variable.name, variable.address);
  return variables;
}

bool has_created_vm(const TableVariables& variables, const native::ProcessMemory& memory) {
  VmTable members(variables, memory, "Struct");
  const std::uint64_t name = members.column("FieldName");
  const std::uint64_t address = members.column("Address");
  // The offsets of the columns are 0 until libjvm's constructors have run.
  while (name != 0 && address != 0 && members.next()) {
    if (members.type_name() == "StubRoutines" && members.text(name) == "_call_stub_return_address")
      return memory.value<std::uint64_t>(members.number(address)).value_or(0) != 0;
  }
  return false;
}

VmStructs::VmStructs(const TableVariables& variables, const native::ProcessMemory& memory) {
  VmTable types(variables, memory, "Type");
  for (const std::uint64_t size = types.column("Size"); types.next();)
    sizes_[types.type_name()] = types.number(size);

  VmTable rows(variables, memory, "Struct");
  const std::uint64_t name = rows.column("FieldName");
  const std::uint64_t type = rows.column("TypeString");
  const std::uint64_t is_static = rows.column("IsStatic");
  const std::uint64_t address = rows.column("Address");
  const std::uint64_t offset = rows.column("Offset");
  while (rows.next()) {
    std::string full_name = rows.type_name() + "::";
    full_name += rows.text(name);
    Member& member = members_[full_name];
    member.type = rows.text(type);
    // Pointers and the types of unchecked members are not in the table of types.
    const std::uint64_t bytes = size_of(member.type);
    member.field = {
        rows.number(static_cast<std::uint32_t>(rows.number(is_static)) != 0 ? address : offset),
        static_cast<std::uint8_t>(bytes == 0 ? 8 : std::min<std::uint64_t>(bytes, 8))};
  }
}

std::uint64_t VmStructs::size_of(std::string_view type) const {
  const auto found = sizes_.find(type.starts_with("volatile ") ? type.substr(9) : type);
  return found == sizes_.end() ? 0 : found->second;
}

std::string_view VmStructs::type_of(std::string_view member) const {
  const auto found = members_.find(member);
  return found == members_.end() ? std::string_view() : found->second.type;
}

Field VmStructs::optional(Names names) const {
  for (const std::string_view name : names) {
    if (const auto found = members_.find(name); found != members_.end()) return found->second.field;
  }
  return {};
}

Field VmStructs::required(Names names) const {
  const Field field = optional(names);
  if (!field) {
    throw Error(fmt::format("This JVM does not describe {}, so its Java methods have no names.",
                            *names.begin()));
  }
  return field;
}

}  // namespace stackwire::runtimes::hotspot
