#include "profile/runtimes/hotspot/java_threads.h"

#include <algorithm>

namespace stackwire::runtimes::hotspot {
namespace {

/// The address of the `JavaThread` with this id, or 0.
std::uint64_t find_java_thread(const JvmLayout& layout, const native::ProcessMemory& memory,
                               std::int32_t tid) {
  constexpr std::uint64_t kMaxThreads = 65'536;
  const auto is_wanted = [&](std::uint64_t thread) {
    const std::uint64_t os_thread = read_field(memory, thread, layout.os_thread);
    return static_cast<std::int32_t>(read_field(memory, os_thread, layout.thread_id)) == tid;
  };
  // A thread is mostly asked for soon after its start, so both searches begin with the newest.
  if (layout.first_thread) {
    std::uint64_t thread = read_field(memory, 0, layout.first_thread);
    for (std::uint64_t i = 0; thread != 0 && i < kMaxThreads; ++i) {
      if (is_wanted(thread)) return thread;
      thread = read_field(memory, thread, layout.next_thread);
    }
    return 0;
  }
  const std::uint64_t list = read_field(memory, 0, layout.thread_list);
  const std::uint64_t threads = read_field(memory, list, layout.threads);
  for (std::uint64_t i = std::min(read_field(memory, list, layout.thread_count), kMaxThreads);
       i-- > 0;) {
    const std::optional<std::uint64_t> thread = memory.value<std::uint64_t>(threads + 8 * i);
    if (!thread) break;
    if (is_wanted(*thread)) return *thread;
  }
  return 0;
}

}  // namespace

JavaThread read_java_thread(Jvm& jvm, std::int32_t tid) {
  const JvmLayout& layout = jvm.layout;
  const std::uint64_t thread = find_java_thread(layout, jvm.memory, tid);
  if (thread == 0 || !layout.thread_object) return {};
  const std::uint64_t slot = layout.has_thread_handle
                                 ? read_field(jvm.memory, thread, layout.thread_object)
                                 : thread + layout.thread_object.offset;
  const JavaHeap::Object object = jvm.heap.object_at(jvm.heap.root_at(slot), "java/lang/Thread");
  return {jvm.heap.text_at(jvm.heap.reference(object, "name")),
          read_field(jvm.memory, thread, layout.stack_base)};
}

}  // namespace stackwire::runtimes::hotspot
