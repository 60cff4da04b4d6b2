#include "profile/runtimes/hotspot/thread_names.h"

#include <algorithm>
#include <cstring>

#include "profile/runtimes/jit/script_frames.h"

namespace stackwire::runtimes::hotspot {
namespace {

std::uint64_t thread_object_of(const JvmLayout& layout, const native::ProcessMemory& memory,
                               std::int32_t tid) {
  constexpr std::uint64_t kMostThreads = 65'536;
  const std::uint64_t list = read_field(memory, 0, layout.thread_list);
  const std::uint64_t threads = read_field(memory, list, layout.threads);
  // A thread is mostly asked for soon after its start, and new ones are at the end.
  for (std::uint64_t i = std::min(read_field(memory, list, layout.thread_count), kMostThreads);
       i-- > 0;) {
    const std::optional<std::uint64_t> thread = memory.value<std::uint64_t>(threads + 8 * i);
    if (!thread) break;
    const std::uint64_t id =
        read_field(memory, read_field(memory, *thread, layout.os_thread), layout.thread_id);
    if (static_cast<std::int32_t>(id) == tid)
      return memory.value<std::uint64_t>(read_field(memory, *thread, layout.thread_object))
          .value_or(0);
  }
  return 0;
}

}  // namespace

/// The JVM does not describe the fields of Java classes, but a thread's name is its first string.
std::string java_thread_name(const JvmLayout& layout, const native::ProcessMemory& memory,
                             std::int32_t tid) {
  // An object starts with a mark word and its class. An array goes on with its length.
  constexpr std::uint64_t kClass = 8;
  constexpr std::uint64_t kFirstField = 12;
  constexpr std::uint64_t kEndOfFields = 160;
  constexpr std::uint64_t kArrayItems = 16;
  constexpr std::uint64_t kStringCoder = 16;
  constexpr std::uint64_t kStringBytes = 20;
  const auto follow = [&](std::uint64_t address, Field base, Field shift) -> std::uint64_t {
    const std::uint64_t compressed = memory.value<std::uint32_t>(address).value_or(0);
    return compressed == 0
               ? 0
               : read_field(memory, 0, base) + (compressed << (read_field(memory, 0, shift) % 32));
  };
  const std::uint64_t thread = thread_object_of(layout, memory, tid);
  const std::uint64_t string_class = read_field(memory, 0, layout.string_class);
  for (std::uint64_t at = kFirstField; thread != 0 && string_class != 0 && at < kEndOfFields;
       at += 4) {
    const std::uint64_t string = follow(thread + at, layout.object_base, layout.object_shift);
    if (string == 0 ||
        follow(string + kClass, layout.class_base, layout.class_shift) != string_class)
      continue;
    const std::uint64_t array =
        follow(string + kStringBytes, layout.object_base, layout.object_shift);
    const std::uint32_t length = memory.value<std::uint32_t>(array + kFirstField).value_or(0);
    const std::string bytes =
        memory.bytes(array + kArrayItems, std::min<std::size_t>(length, kMaxJitNameLength))
            .value_or("");
    const bool is_latin1 = memory.value<std::uint8_t>(string + kStringCoder) == 0;
    std::u16string text(is_latin1 ? bytes.size() : bytes.size() / 2, u' ');
    if (is_latin1) {
      std::ranges::transform(bytes, text.begin(),
                             [](unsigned char byte) { return char16_t{byte}; });
    } else {
      std::memcpy(text.data(), bytes.data(), 2 * text.size());
    }
    return utf8_of(text);
  }
  return {};
}

}  // namespace stackwire::runtimes::hotspot
