#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stackwire {

enum class LabelId : std::uint32_t {};
enum class LabelSetId : std::uint32_t { none = 0 };

/// A key and a value that say what a sample belongs to, such as `route` and `/cart`.
struct Label {
  std::string key;
  std::string value;
  /// Set if the value is a number in decimal, as pprof's numeric labels are. The unit may be empty.
  std::optional<std::string> number_unit;

  bool operator==(const Label&) const = default;
};

/// The labels of a sample, in the order of their keys. pprof lets a key have several values.
using LabelSet = std::vector<LabelId>;

/// A sample with more labels keeps the first of them, with a warning.
inline constexpr std::size_t kMaxLabelsInSet = 256;

/// What the runtime was doing, such as compiling or collecting garbage.
inline constexpr std::string_view kVmTagKey = "vm_tag";
/// What the program said that it was doing.
inline constexpr std::string_view kUserTagKey = "user_tag";
inline constexpr std::string_view kFiberKey = "fiber";
/// The asyncio task, goroutine or virtual thread that ran or was suspended.
inline constexpr std::string_view kTaskKey = "task";

/// A label key that runtimes set through the library or their own formats, and its display name.
struct TagKey {
  std::string_view key;
  std::string_view title;
};

inline constexpr std::array kTagKeys = {
    TagKey{kVmTagKey, "VM tag"}, TagKey{kUserTagKey, "User tag"}, TagKey{kFiberKey, "Fiber"}};

}  // namespace stackwire
