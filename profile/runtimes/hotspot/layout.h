#pragma once

#include <map>
#include <optional>
#include <string>

#include "profile/native/machine/process_memory.h"
#include "profile/native/splice/script_reader.h"

namespace stackwire::runtimes::hotspot {

/// A member of one of HotSpot's C++ classes.
struct Field {
  /// For a static member, its address.
  std::uint64_t offset = 0;
  /// 0 if this version does not have it.
  std::uint8_t bytes = 0;

  explicit operator bool() const { return bytes != 0; }
};

/// Where a JVM keeps what the reader needs. libjvm describes itself in the tables that
/// share/runtime/vmStructs.cpp makes for the Serviceability Agent, so no offset is written down
/// here.
struct JvmLayout {
  int version = 0;
  Field cache_low, cache_high, heaps, array_length, array_items;
  Field heap_memory, heap_segments, segment_shift, space_low, space_high;
  std::uint64_t block_bytes = 0;

  /// Up to 22 a blob has addresses of its parts, and later it has offsets.
  Field blob_name, blob_size, frame_words, frame_complete, code_address, code_offset, data_offset;
  Field method, compile_id, entry_address, entry_offset, stub_offset;
  Field places_offset, places_end, scopes_address, scopes_offset, methods_offset;
  Field immutable_data, mutable_data, relocation_bytes;
  Field place_offset, place_scope;
  std::uint64_t place_bytes = 0;
  Field call_stub_return;

  Field const_method, constants, method_flags, bytecode_bytes, name_index;
  Field pool_holder, source_index, class_name, symbol_length, symbol_text;
  std::uint64_t const_method_bytes = 0, pool_bytes = 0;

  /// Without one of these, threads keep the kernel's names.
  Field thread_list, thread_count, threads, thread_object, os_thread, thread_id;
  Field object_base, object_shift, class_base, class_shift, string_class;
};

/// The addresses of the variables that describe libjvm's tables, by their names.
using TableVariables = std::map<std::string, std::uint64_t, std::less<>>;
TableVariables table_variables(const native::LoadedBinary& binary);

/// Nothing until the JVM has made its code cache. Throws `Error` for a version that is not known.
std::optional<JvmLayout> read_layout(const TableVariables& variables,
                                     const native::ProcessMemory& memory);

/// A member's value, which is 0 if it cannot be read. `object` is 0 for a static member.
std::uint64_t read_field(const native::ProcessMemory& memory, std::uint64_t object, Field field);

/// A C string of up to 96 characters.
std::string read_name(const native::ProcessMemory& memory, std::uint64_t address);

/// Takes a number in the UNSIGNED5 coding of share/utilities/unsigned5.hpp off `bytes`. From
/// version 20, each byte is one higher, so that none is 0.
std::optional<std::uint32_t> take_unsigned5(std::string_view& bytes, int version);

}  // namespace stackwire::runtimes::hotspot
