#pragma once

#include <chrono>
#include <utility>

#include "profile/native/machine/page_cache.h"
#include "profile/runtimes/hotspot/cpu.h"
#include "profile/runtimes/hotspot/java_heap.h"
#include "profile/runtimes/jit/for_cpu.h"

namespace stackwire::runtimes::hotspot {

/// What is known of one running JVM. Only the reader uses it, and its splicers keep what they need.
struct Jvm {
  Jvm(native::Arch arch, const VmStructs& vm, const native::ProcessMemory& process,
      JavaMethods::LocateSource locate_source)
      : memory(process),
        layout(read_layout(vm, memory)),
        cpu(for_cpu(arch, jvm_on_x86_64(layout.version), jvm_on_aarch64(layout.version))),
        flags(read_flags(vm, memory)),
        methods(layout, metadata, std::move(locate_source)) {}
  Jvm(const Jvm&) = delete;
  Jvm& operator=(const Jvm&) = delete;

  /// Is called before each stack is read. It starts a new epoch if code or methods may have been
  /// freed. Classes are unloaded by a collection. What the JVM frees at other times has been unused
  /// for far longer than 20 ms.
  void update_epoch(Timestamp now) {
    metadata.refresh();
    if (collector_ == 0) collector_ = read_field(memory, 0, layout.heap);
    const std::uint64_t collections = read_field(memory, collector_, layout.collections);
    if (std::exchange(collections_, collections) == collections &&
        now - epoch_start_ < std::chrono::milliseconds(20))
      return;
    epoch_start_ = now;
    ++epoch;
  }

  const native::ProcessMemory& memory;
  JvmLayout layout;
  JvmCpu cpu;
  JvmFlags flags;
  JavaHeap heap{layout, flags, memory};
  /// Code and methods are decoded from many small fields that lie close together. This cache is
  /// emptied for each sample, since the JVM adds to them all the time.
  native::PageCache metadata{memory, 1024};
  JavaMethods methods;
  CodeCache code{cpu.arch, layout, metadata, methods};
  /// Where Java code returns to the stub through which C++ has called it.
  std::uint64_t call_stub_return = read_field(memory, 0, layout.call_stub_return);
  /// What was read in an epoch is trusted until its end.
  std::uint64_t epoch = 0;

 private:
  std::uint64_t collector_ = 0;
  std::uint64_t collections_ = 0;
  Timestamp epoch_start_;
};

}  // namespace stackwire::runtimes::hotspot
