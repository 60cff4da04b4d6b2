#include "profile/query/code_ids.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

namespace stackwire {
namespace {

constexpr std::size_t kIdDigits = 16;

/// FNV-1a. Ids are in links, so they must not depend on the standard library's hash.
std::uint64_t id_of_text(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

}  // namespace

std::uint64_t chained_id(std::uint64_t start, std::uint64_t last) {
  // This is the finalizer of SplitMix64, after which each bit depends on all the others.
  std::uint64_t bits = start * 0x9e3779b97f4a7c15 + last + 1;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31U);
}

std::uint64_t function_id(const Function& function) {
  std::uint64_t id = id_of_text(function.name);
  for (const std::string* path : {&function.url, &function.library})
    id = chained_id(id, id_of_text(*path));
  for (const std::int32_t number : {static_cast<std::int32_t>(function.kind), function.line,
                                    function.column, std::min(function.script_id, 0)})
    id = chained_id(id, static_cast<std::uint32_t>(number));
  return id;
}

std::uint64_t library_id(const Function& function) {
  const std::string& path = function.library.empty() ? function.url : function.library;
  return path.empty() ? 0 : id_of_text(path);
}

std::string id_text(std::uint64_t id) { return fmt::format("{:0{}x}", id, kIdDigits); }

std::optional<std::uint64_t> parse_id(std::string_view text) {
  std::uint64_t id = 0;
  const char* const end = text.data() + text.size();
  if (text.size() != kIdDigits || std::from_chars(text.data(), end, id, 16).ptr != end)
    return std::nullopt;
  return id;
}

std::vector<bool> functions_with_ids(const Profile& profile, std::span<const std::uint64_t> ids) {
  std::vector<bool> found(profile.functions.size());
  const std::set<std::uint64_t> wanted(ids.begin(), ids.end());
  for (std::size_t i = 0; i < found.size() && !wanted.empty(); ++i) {
    const Function& function = profile.functions[i];
    found[i] = wanted.contains(function_id(function)) || wanted.contains(library_id(function));
  }
  return found;
}

}  // namespace stackwire
