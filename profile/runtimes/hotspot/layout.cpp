#include "profile/runtimes/hotspot/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "profile/base/error.h"

namespace stackwire::runtimes::hotspot {
namespace {

constexpr int kOldestVersion = 17;
/// A libjvm describes under a thousand fields, and as many types.
constexpr std::uint64_t kMaxTableRows = 4096;

class VmStructs {
 public:
  VmStructs(const TableVariables& variables, const native::ProcessMemory& memory)
      : variables_(variables), memory_(memory) {
    for_each_row("Type", [&](const std::string& type, const auto& column) {
      sizes_[type] = column("Size");
    });
    for_each_row("Struct", [&](const std::string& type, const auto& column) {
      const bool is_static = static_cast<std::uint32_t>(column("IsStatic")) != 0;
      // Pointers and the types of unchecked fields are not in the table of types.
      const std::uint64_t bytes = size_of(read_name(memory, column("TypeString")));
      fields_[type + "::" + read_name(memory, column("FieldName"))] = {
          column(is_static ? "Address" : "Offset"),
          static_cast<std::uint8_t>(bytes == 0 ? 8 : std::min<std::uint64_t>(bytes, 8))};
    });
  }

  [[nodiscard]] std::uint64_t size_of(std::string_view type) const {
    const auto found = sizes_.find(type.starts_with("volatile ") ? type.substr(9) : type);
    return found == sizes_.end() ? 0 : found->second;
  }

  /// Members move between classes and change their names, so each may have a second one.
  [[nodiscard]] Field optional(std::string_view name, std::string_view other_name = {}) const {
    auto found = fields_.find(name);
    if (found == fields_.end()) found = fields_.find(other_name);
    return found == fields_.end() ? Field{} : found->second;
  }

  [[nodiscard]] Field required(std::string_view name, std::string_view other_name = {}) const {
    const Field field = optional(name, other_name);
    if (!field)
      throw Error(
          fmt::format("This JVM does not describe {}, so its Java methods have no names.", name));
    return field;
  }

 private:
  [[nodiscard]] std::uint64_t variable(const std::string& name) const {
    const auto found = variables_.find("gHotSpotVM" + name);
    return found == variables_.end() ? 0 : memory_.value<std::uint64_t>(found->second).value_or(0);
  }

  void for_each_row(const std::string& table, const auto& visit) const {
    const std::uint64_t stride = variable(table + "EntryArrayStride");
    std::uint64_t row = variable(table + "s");
    std::map<std::string, std::uint64_t> offsets;
    const auto column = [&](const std::string& name) {
      const auto [offset, added] = offsets.try_emplace(name);
      if (added) offset->second = variable(table + "Entry" + name + "Offset");
      return memory_.value<std::uint64_t>(row + offset->second).value_or(0);
    };
    for (std::uint64_t i = 0; stride != 0 && i < kMaxTableRows; ++i, row += stride) {
      const std::string type = read_name(memory_, column("TypeName"));
      if (type.empty()) break;
      visit(type, column);
    }
  }

  const TableVariables& variables_;
  const native::ProcessMemory& memory_;
  std::map<std::string, std::uint64_t, std::less<>> sizes_;
  std::map<std::string, Field, std::less<>> fields_;
};

void describe_code_cache(const VmStructs& vm, JvmLayout& layout) {
  layout.cache_high = vm.required("CodeCache::_high_bound");
  layout.heaps = vm.required("CodeCache::_heaps");
  layout.array_length = vm.required("GrowableArrayBase::_len");
  layout.array_items = vm.required("GrowableArray<int>::_data");
  layout.heap_memory = vm.required("CodeHeap::_memory");
  layout.heap_segments = vm.required("CodeHeap::_segmap");
  layout.segment_shift = vm.required("CodeHeap::_log2_segment_size");
  layout.space_low = vm.required("VirtualSpace::_low");
  layout.space_high = vm.required("VirtualSpace::_high");
  layout.block_bytes = vm.size_of("HeapBlock");
  layout.blob_name = vm.required("CodeBlob::_name");
  layout.blob_size = vm.required("CodeBlob::_size");
  layout.frame_words = vm.required("CodeBlob::_frame_size");
  layout.frame_complete = vm.required("CodeBlob::_frame_complete_offset");
  layout.data_offset = vm.required("CodeBlob::_data_offset");
  layout.call_stub_return = vm.required("StubRoutines::_call_stub_return_address");
}

void describe_compiled_methods(const VmStructs& vm, JvmLayout& layout) {
  layout.method = vm.required("nmethod::_method", "CompiledMethod::_method");
  layout.compile_id = vm.required("nmethod::_compile_id");
  layout.stub_offset = vm.required("nmethod::_stub_offset");
  layout.places_offset = vm.required("nmethod::_scopes_pcs_offset");
  layout.place_offset = vm.required("PcDesc::_pc_offset");
  layout.place_scope = vm.required("PcDesc::_scope_decode_offset");
  layout.place_bytes = vm.size_of("PcDesc");
  layout.immutable_data = vm.optional("nmethod::_immutable_data");
  if (layout.immutable_data) {
    layout.code_offset = vm.required("CodeBlob::_code_offset");
    layout.entry_offset = vm.required("nmethod::_verified_entry_offset");
    layout.places_end = layout.scopes_offset = vm.required("nmethod::_scopes_data_offset");
  } else {
    layout.code_address = vm.required("CodeBlob::_code_begin");
    layout.entry_address = vm.required("nmethod::_verified_entry_point");
    layout.places_end = vm.required("nmethod::_dependencies_offset");
    layout.scopes_address = vm.required("CompiledMethod::_scopes_data_begin");
  }
  layout.mutable_data = vm.optional("CodeBlob::_mutable_data");
  if (layout.mutable_data) {
    layout.relocation_bytes = vm.required("CodeBlob::_relocation_size");
  } else {
    layout.methods_offset = vm.required("nmethod::_metadata_offset");
  }
}

void describe_methods(const VmStructs& vm, JvmLayout& layout) {
  layout.const_method = vm.required("Method::_constMethod");
  layout.constants = vm.required("ConstMethod::_constants");
  layout.method_flags = vm.required("ConstMethod::_flags._flags", "ConstMethod::_flags");
  layout.bytecode_bytes = vm.required("ConstMethod::_code_size");
  layout.name_index = vm.required("ConstMethod::_name_index");
  layout.const_method_bytes = vm.size_of("ConstMethod");
  layout.pool_holder = vm.required("ConstantPool::_pool_holder");
  layout.source_index = vm.required("ConstantPool::_source_file_name_index");
  layout.pool_bytes = vm.size_of("ConstantPool");
  layout.class_name = vm.required("Klass::_name");
  layout.symbol_length = vm.required("Symbol::_length");
  layout.symbol_text = vm.required("Symbol::_body");
}

void describe_threads(const VmStructs& vm, JvmLayout& layout) {
  layout.thread_list = vm.optional("ThreadsSMRSupport::_java_thread_list");
  layout.thread_count = vm.optional("ThreadsList::_length");
  layout.threads = vm.optional("ThreadsList::_threads");
  layout.thread_object = vm.optional("JavaThread::_threadObj");
  layout.os_thread = vm.optional("Thread::_osthread", "JavaThread::_osthread");
  layout.thread_id = vm.optional("OSThread::_thread_id");
  layout.object_base = vm.optional("CompressedOops::_base", "CompressedOops::_narrow_oop._base");
  layout.object_shift = vm.optional("CompressedOops::_shift", "CompressedOops::_narrow_oop._shift");
  layout.class_base =
      vm.optional("CompressedKlassPointers::_base", "CompressedKlassPointers::_narrow_klass._base");
  layout.class_shift = vm.optional("CompressedKlassPointers::_shift",
                                   "CompressedKlassPointers::_narrow_klass._shift");
  layout.string_class =
      vm.optional("vmClasses::_klasses[static_cast<int>(vmClassID::String_klass_knum)]");
}

}  // namespace

TableVariables table_variables(const native::LoadedBinary& binary) {
  TableVariables variables;
  for (const auto& variable : binary.list_exports("gHotSpotVM"))
    variables.emplace(variable.name, variable.address);
  return variables;
}

std::optional<JvmLayout> read_layout(const TableVariables& variables,
                                     const native::ProcessMemory& memory) {
  const VmStructs vm(variables, memory);
  JvmLayout layout;
  layout.cache_low = vm.optional("CodeCache::_low_bound");
  if (read_field(memory, 0, layout.cache_low) == 0) return std::nullopt;
  layout.version = static_cast<int>(
      read_field(memory, 0, vm.optional("Abstract_VM_Version::_vm_major_version")));
  if (layout.version < kOldestVersion) {
    throw Error(
        fmt::format("Java methods are named from version {} on, and this JVM is version {}.",
                    kOldestVersion, layout.version));
  }
  describe_code_cache(vm, layout);
  describe_compiled_methods(vm, layout);
  describe_methods(vm, layout);
  describe_threads(vm, layout);
  return layout;
}

std::uint64_t read_field(const native::ProcessMemory& memory, std::uint64_t object, Field field) {
  std::uint64_t value = 0;
  return field && memory.fill(object + field.offset, {reinterpret_cast<char*>(&value), field.bytes})
             ? value
             : 0;
}

std::string read_name(const native::ProcessMemory& memory, std::uint64_t address) {
  std::array<char, 96> text{};
  const native::ProcessMemory::Part part{address, text};
  const std::string_view read(text.data(), address == 0 ? 0 : memory.read({&part, 1}));
  return std::string(read.substr(0, read.find('\0')));
}

std::optional<std::uint32_t> take_unsigned5(std::string_view& bytes, int version) {
  constexpr std::uint32_t kFirstHighByte = 192;
  constexpr int kMostBytes = 5;
  const std::uint32_t excluded = version >= 20 ? 1 : 0;
  std::uint32_t sum = 0;
  for (int i = 0; i < kMostBytes && !bytes.empty(); ++i) {
    const std::uint32_t byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    sum += (byte - excluded) << (6 * i);
    if (byte < kFirstHighByte || i == kMostBytes - 1) return sum;
  }
  return std::nullopt;
}

}  // namespace stackwire::runtimes::hotspot
