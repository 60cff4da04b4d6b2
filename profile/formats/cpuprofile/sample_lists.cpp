#include "profile/formats/cpuprofile/sample_lists.h"

#include <cstring>

#include "profile/base/scanning.h"

namespace stackwire {
namespace {

std::string_view without_final_newline(std::string_view text) {
  return text.substr(0, text.find_last_not_of("\r\n") + 1);
}

/// Removes `key` and an array without inner arrays from the end of `text`, and returns the array.
std::optional<std::string_view> take_last_array(std::string_view& text, std::string_view key) {
  if (!text.ends_with(']')) return std::nullopt;
  // `rfind` looks at one byte at a time, and would take as long as parsing the numbers.
  const auto* open = static_cast<const char*>(memrchr(text.data(), '[', text.size()));
  if (open == nullptr) return std::nullopt;
  const std::string_view array = text.substr(open - text.data());
  text.remove_suffix(array.size());
  return take_suffix(text, key) ? std::optional(array) : std::nullopt;
}

}  // namespace

bool looks_like_v8_output(std::string_view text) {
  constexpr std::size_t kBytesOfFirstNode = 4096;
  return text.starts_with(R"({"nodes":[{"id":)") && without_final_newline(text).ends_with("]}") &&
         text.substr(0, kBytesOfFirstNode).find(R"("callFrame":)") != std::string_view::npos;
}

std::optional<SampleLists> find_sample_lists(std::string_view text) {
  if (!looks_like_v8_output(text)) return std::nullopt;
  text = without_final_newline(text);
  text.remove_suffix(1);
  const auto deltas = take_last_array(text, R"(,"timeDeltas":)");
  const auto samples = deltas ? take_last_array(text, R"(,"samples":)") : std::nullopt;
  if (!deltas || !samples) return std::nullopt;
  return SampleLists{text, *samples, *deltas};
}

}  // namespace stackwire
