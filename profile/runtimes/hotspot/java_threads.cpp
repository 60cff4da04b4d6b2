#include "profile/runtimes/hotspot/java_threads.h"

#include <algorithm>

namespace stackwire::runtimes::hotspot {

std::int32_t tid_of(const Jvm& jvm, std::uint64_t thread) {
  const std::uint64_t os_thread = read_field(jvm.memory, thread, jvm.layout.os_thread);
  return static_cast<std::int32_t>(read_field(jvm.memory, os_thread, jvm.layout.thread_id));
}

std::uint64_t find_java_thread(const Jvm& jvm, const std::function<bool(std::uint64_t)>& match) {
  constexpr std::uint64_t kMaxThreads = 65'536;
  const JvmLayout& layout = jvm.layout;
  const native::ProcessMemory& memory = jvm.memory;
  // A thread is mostly asked for soon after its start, so both searches begin with the newest.
  if (layout.first_thread) {
    std::uint64_t thread = read_field(memory, 0, layout.first_thread);
    for (std::uint64_t i = 0; thread != 0 && i < kMaxThreads; ++i) {
      if (match(thread)) return thread;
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
    if (match(*thread)) return *thread;
  }
  return 0;
}

JavaHeap::Object object_of(Jvm& jvm, std::uint64_t thread) {
  const JvmLayout& layout = jvm.layout;
  if (thread == 0 || !layout.thread_object) return {};
  const std::uint64_t slot = layout.has_thread_handle
                                 ? read_field(jvm.memory, thread, layout.thread_object)
                                 : thread + layout.thread_object.offset;
  return jvm.heap.object_at(jvm.heap.root_at(slot), kThreadClass);
}

JavaThread read_java_thread(Jvm& jvm, std::int32_t tid) {
  const std::uint64_t thread =
      find_java_thread(jvm, [&](std::uint64_t each) { return tid_of(jvm, each) == tid; });
  if (thread == 0) return {};
  return {jvm.heap.text_at(jvm.heap.reference(object_of(jvm, thread), "name")),
          read_field(jvm.memory, thread, jvm.layout.stack_base), thread};
}

}  // namespace stackwire::runtimes::hotspot
