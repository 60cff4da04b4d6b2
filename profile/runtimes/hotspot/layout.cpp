#include "profile/runtimes/hotspot/layout.h"

#include <fmt/format.h>

#include <algorithm>

#include "profile/base/error.h"
#include "profile/runtimes/jit/script_frames.h"

namespace stackwire::runtimes::hotspot {
namespace {

constexpr int kOldestVersion = 8;

int read_version(const VmStructs& vm, const native::ProcessMemory& memory) {
  // Before Java 9, HotSpot had a version of its own, which was 25 for Java 8 and 24 for Java 7.
  constexpr int kOldNumbering = 17;
  const auto major = static_cast<int>(
      read_field(memory, 0, vm.optional({"Abstract_VM_Version::_vm_major_version"})));
  return vm.optional({"CodeCache::_heaps"}) ? major : major - kOldNumbering;
}

void describe_code_cache(const VmStructs& vm, JvmLayout& layout) {
  if (layout.version == kOldestVersion) {
    layout.only_heap = vm.required({"CodeCache::_heap"});
    layout.cache_low = vm.required({"VirtualSpace::_low_boundary"});
    layout.cache_high = vm.required({"VirtualSpace::_high_boundary"});
  } else {
    layout.cache_low = vm.required({"CodeCache::_low_bound"});
    layout.cache_high = vm.required({"CodeCache::_high_bound"});
    layout.heaps = vm.required({"CodeCache::_heaps"});
    layout.array_length = vm.required({"GrowableArrayBase::_len", "GenericGrowableArray::_len"});
    layout.array_items = vm.required({"GrowableArray<int>::_data"});
  }
  layout.heap_memory = vm.required({"CodeHeap::_memory"});
  layout.heap_segments = vm.required({"CodeHeap::_segmap"});
  layout.segment_shift = vm.required({"CodeHeap::_log2_segment_size"});
  layout.space_low = vm.required({"VirtualSpace::_low"});
  layout.space_high = vm.required({"VirtualSpace::_high"});
  layout.block_bytes = vm.size_of("HeapBlock");
  layout.block_used = vm.required({"HeapBlock::Header::_used"});
  layout.blob_name = vm.required({"CodeBlob::_name"});
  layout.blob_size = vm.required({"CodeBlob::_size"});
  layout.frame_words = vm.required({"CodeBlob::_frame_size"});
  layout.frame_complete = vm.required({"CodeBlob::_frame_complete_offset"});
  layout.data_offset = vm.required({"CodeBlob::_data_offset"});
  layout.call_stub_return = vm.required({"StubRoutines::_call_stub_return_address"});
}

void describe_compiled_methods(const VmStructs& vm, JvmLayout& layout) {
  layout.method = vm.required({"nmethod::_method", "CompiledMethod::_method"});
  layout.compile_id = vm.required({"nmethod::_compile_id"});
  layout.stub_offset = vm.required({"nmethod::_stub_offset"});
  layout.places_offset = vm.required({"nmethod::_scopes_pcs_offset"});
  layout.place_offset = vm.required({"PcDesc::_pc_offset"});
  layout.place_scope = vm.required({"PcDesc::_scope_decode_offset"});
  layout.place_bytes = vm.size_of("PcDesc");
  layout.immutable_data = vm.optional({"nmethod::_immutable_data"});
  layout.code_address = vm.optional({"CodeBlob::_code_begin"});
  if (!layout.code_address) layout.code_offset = vm.required({"CodeBlob::_code_offset"});
  layout.scopes_address = vm.optional({"CompiledMethod::_scopes_data_begin"});
  if (!layout.scopes_address) layout.scopes_offset = vm.required({"nmethod::_scopes_data_offset"});
  if (layout.immutable_data) {
    layout.entry_offset = vm.required({"nmethod::_verified_entry_offset"});
    layout.places_end = vm.required({"nmethod::_scopes_data_offset"});
  } else {
    layout.entry_address = vm.required({"nmethod::_verified_entry_point"});
    layout.places_end = vm.required({"nmethod::_dependencies_offset"});
  }
  layout.mutable_data = vm.optional({"CodeBlob::_mutable_data"});
  if (layout.mutable_data) {
    layout.relocation_bytes = vm.required({"CodeBlob::_relocation_size"});
  } else {
    layout.methods_offset = vm.required({"nmethod::_metadata_offset"});
  }
}

void describe_methods(const VmStructs& vm, JvmLayout& layout) {
  layout.const_method = vm.required({"Method::_constMethod"});
  layout.constants = vm.required({"ConstMethod::_constants"});
  layout.method_flags = vm.required({"ConstMethod::_flags._flags", "ConstMethod::_flags"});
  layout.bytecode_bytes = vm.required({"ConstMethod::_code_size"});
  layout.name_index = vm.required({"ConstMethod::_name_index"});
  layout.const_method_bytes = vm.size_of("ConstMethod");
  layout.pool_holder = vm.required({"ConstantPool::_pool_holder"});
  layout.source_index = vm.optional({"ConstantPool::_source_file_name_index"});
  if (!layout.source_index)
    layout.class_source_index = vm.required({"InstanceKlass::_source_file_name_index"});
  layout.pool_bytes = vm.size_of("ConstantPool");
  layout.class_name = vm.required({"Klass::_name"});
  // From 12 to 14 the length is the upper half of another member.
  const Field packed = vm.optional({"Symbol::_length_and_refcount"});
  layout.symbol_length = packed ? Field{packed.offset + 2, 2} : vm.required({"Symbol::_length"});
  layout.heap = vm.optional({"Universe::_collectedHeap"});
  layout.collections = vm.optional({"CollectedHeap::_total_collections"});
  layout.symbol_text = vm.required({"Symbol::_body"});
}

void describe_threads(const VmStructs& vm, JvmLayout& layout) {
  layout.thread_list = vm.optional({"ThreadsSMRSupport::_java_thread_list"});
  layout.thread_count = vm.optional({"ThreadsList::_length"});
  layout.threads = vm.optional({"ThreadsList::_threads"});
  layout.thread_object = vm.optional({"JavaThread::_threadObj"});
  layout.os_thread = vm.optional({"Thread::_osthread", "JavaThread::_osthread"});
  layout.thread_id = vm.optional({"OSThread::_thread_id"});
  layout.stack_base = vm.optional({"JavaThread::_stack_base", "Thread::_stack_base"});
  layout.stack_size = vm.optional({"JavaThread::_stack_size", "Thread::_stack_size"});
  layout.mounted_thread = vm.optional({"JavaThread::_vthread"});
  layout.has_thread_handle = vm.type_of("JavaThread::_threadObj") == "OopHandle";
  layout.first_thread = vm.optional({"Threads::_thread_list"});
  layout.next_thread = vm.optional({"JavaThread::_next"});
}

void describe_monitors(const VmStructs& vm, JvmLayout& layout) {
  layout.entered_monitor =
      vm.optional({"JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor"});
  layout.waited_monitor =
      vm.optional({"JavaThread::_current_waiting_monitor", "Thread::_current_waiting_monitor"});
  layout.monitor_object = vm.optional({"ObjectMonitor::_object"});
  layout.monitor_owner = vm.optional({"ObjectMonitor::_owner"});
  layout.stack_locker = vm.optional({"ObjectMonitor::_stack_locker"});
  layout.owner_id = vm.optional({"JavaThread::_monitor_owner_id", "JavaThread::_lock_id"});
  layout.lock_stack = vm.optional({"JavaThread::_lock_stack"});
  layout.lock_stack_top = vm.optional({"LockStack::_top"});
  layout.lock_stack_items = vm.optional({"LockStack::_base[0]"});
}

void describe_objects(const VmStructs& vm, JvmLayout& layout) {
  layout.object_base = vm.optional({"CompressedOops::_base", "CompressedOops::_narrow_oop._base",
                                    "Universe::_narrow_oop._base"});
  layout.object_shift = vm.optional({"CompressedOops::_shift", "CompressedOops::_narrow_oop._shift",
                                     "Universe::_narrow_oop._shift"});
  layout.class_base =
      vm.optional({"CompressedKlassPointers::_base", "CompressedKlassPointers::_narrow_klass._base",
                   "Universe::_narrow_klass._base"});
  layout.class_shift = vm.optional({"CompressedKlassPointers::_shift",
                                    "CompressedKlassPointers::_narrow_klass._shift",
                                    "Universe::_narrow_klass._shift"});
  layout.superclass = vm.optional({"Klass::_super"});
  layout.class_layout = vm.optional({"Klass::_layout_helper"});
  layout.class_constants = vm.optional({"InstanceKlass::_constants"});
  layout.class_fields = vm.optional({"InstanceKlass::_fieldinfo_stream", "InstanceKlass::_fields"});
  layout.class_loader = vm.optional({"Klass::_class_loader_data"});
  layout.loaded_classes = vm.optional({"ClassLoaderData::_klasses"});
  layout.next_class = vm.optional({"Klass::_next_link"});
  layout.class_mirror = vm.optional({"Klass::_java_mirror"});
  layout.field_count = vm.optional({"InstanceKlass::_java_fields_count"});
}

}  // namespace

JvmLayout read_layout(const VmStructs& vm, const native::ProcessMemory& memory) {
  JvmLayout layout;
  layout.version = read_version(vm, memory);
  if (layout.version < kOldestVersion) {
    throw Error(
        fmt::format("Java methods are named from version {} on, and this JVM is version {}.",
                    kOldestVersion, layout.version));
  }
  describe_code_cache(vm, layout);
  describe_compiled_methods(vm, layout);
  describe_methods(vm, layout);
  describe_threads(vm, layout);
  describe_monitors(vm, layout);
  describe_objects(vm, layout);
  return layout;
}

std::string symbol_text(const JvmLayout& layout, const native::ProcessMemory& memory,
                        std::uint64_t symbol) {
  const std::uint64_t length =
      std::min<std::uint64_t>(read_field(memory, symbol, layout.symbol_length), kMaxJitNameLength);
  std::string text = memory.bytes(symbol + layout.symbol_text.offset, length).value_or("");
  const bool is_damaged = std::ranges::any_of(text, [](unsigned char byte) { return byte < ' '; });
  return is_damaged ? "" : text;
}

std::string pool_text(const JvmLayout& layout, const native::ProcessMemory& memory,
                      std::uint64_t pool, std::uint64_t index) {
  const std::optional<std::uint64_t> symbol =
      index == 0 ? std::nullopt : memory.value<std::uint64_t>(pool + layout.pool_bytes + 8 * index);
  return symbol ? symbol_text(layout, memory, *symbol) : "";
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
