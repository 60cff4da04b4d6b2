#pragma once

#include <optional>
#include <string>

#include "profile/runtimes/hotspot/vm_structs.h"

namespace stackwire::runtimes::hotspot {

/// Where a JVM keeps what the reader needs. The offsets come from its `VmStructs`.
struct JvmLayout {
  int version = 0;
  /// Version 8 has only one heap of code, and the bounds of the cache are members of its memory.
  Field only_heap, cache_low, cache_high, heaps, array_length, array_items;
  Field heap_memory, heap_segments, segment_shift, space_low, space_high;
  /// A `HeapBlock` lies just before its blob.
  std::uint64_t block_bytes = 0;
  Field block_used;

  /// From 9 to 22 a blob has the addresses of its parts. Other versions have offsets.
  Field blob_name, blob_size, frame_words, frame_complete, code_address, code_offset, data_offset;
  Field method, compile_id, entry_address, entry_offset, stub_offset;
  Field places_offset, places_end, scopes_address, scopes_offset, methods_offset;
  Field immutable_data, mutable_data, relocation_bytes;
  Field place_offset, place_scope;
  std::uint64_t place_bytes = 0;
  Field call_stub_return;

  Field const_method, constants, method_flags, bytecode_bytes, name_index;
  Field pool_holder, source_index, class_source_index, class_name, symbol_length, symbol_text;
  std::uint64_t const_method_bytes = 0, pool_bytes = 0;
  Field heap, collections;

  /// The rest is optional. Threads are in a linked list up to 12, and later in an array.
  Field first_thread, next_thread, thread_list, thread_count, threads;
  Field thread_object, os_thread, thread_id, stack_base;
  /// Whether `thread_object` points to the reference, or is the reference itself.
  bool has_thread_handle = false;
  Field stack_size, mounted_thread;

  /// A thread's monitors, and the ways in which a monitor records its owner.
  Field entered_monitor, waited_monitor, monitor_object, monitor_owner, stack_locker;
  Field owner_id, lock_stack, lock_stack_top, lock_stack_items;

  Field object_base, object_shift, class_base, class_shift;
  Field superclass, class_layout, class_constants, class_fields, field_count;
  Field class_loader, loaded_classes, next_class, class_mirror;
};

/// Throws `Error` for a version that is not known.
JvmLayout read_layout(const VmStructs& vm, const native::ProcessMemory& memory);

/// Nothing can be read of a process that has ended, and what was known of it stays true.
inline bool has_ended(const JvmLayout& layout, const native::ProcessMemory& memory) {
  return read_field(memory, 0, layout.call_stub_return) == 0;
}

/// Returns the text of a `Symbol`. The result is empty if it is damaged.
std::string symbol_text(const JvmLayout& layout, const native::ProcessMemory& memory,
                        std::uint64_t symbol);
/// Returns the text of the `Symbol` at this index of a `ConstantPool`.
std::string pool_text(const JvmLayout& layout, const native::ProcessMemory& memory,
                      std::uint64_t pool, std::uint64_t index);

/// Takes a number in the UNSIGNED5 coding of share/utilities/unsigned5.hpp off `bytes`. From
/// version 20, each byte is one higher, so that none is 0.
std::optional<std::uint32_t> take_unsigned5(std::string_view& bytes, int version);

}  // namespace stackwire::runtimes::hotspot
