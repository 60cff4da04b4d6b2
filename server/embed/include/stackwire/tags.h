#pragma once

#include <cstdint>
#include <string_view>

namespace stackwire {

/// What the runtime is doing.
enum class VmTag : std::uint8_t { none, idle, compile, gc, runtime, native };

/// What the program is doing, as named by its author.
enum class UserTag : std::uint16_t { none };

/// Returns the tag with this name, which lasts as long as the process. There can be 256 user tags
/// and 127 VM tags, including "Idle", "Compile", "GC", "Runtime" and "Native". Throws
/// `std::runtime_error` beyond these limits, and for a name that is empty or longer than 256 bytes.
VmTag vm_tag(std::string_view name);
UserTag user_tag(std::string_view name);

/// Sets one of the calling thread's two tags, and restores the previous one when it ends.
/// Not for use in a signal handler.
class TagScope {
 public:
  [[nodiscard]] explicit TagScope(VmTag tag) noexcept;
  [[nodiscard]] explicit TagScope(UserTag tag) noexcept;
  TagScope(const TagScope&) = delete;
  TagScope& operator=(const TagScope&) = delete;
  ~TagScope();

 private:
  std::uint64_t field_;
  std::uint64_t previous_;
};

}  // namespace stackwire
