#include "profile/model/function.h"

#include <boost/container_hash/hash.hpp>

#include "profile/base/scanning.h"

namespace stackwire {
namespace {
constexpr std::array<std::string_view, 7> kKindNames = {"script", "native", "host", "gc",
                                                        "wasm",   "kernel", "label"};
}  // namespace

std::string_view to_string(FunctionKind kind) {
  return kKindNames.at(static_cast<std::size_t>(kind));
}

std::optional<FunctionKind> parse_function_kind(std::string_view name) {
  return find_enumerator<FunctionKind>(kKindNames, name);
}

std::size_t FunctionHash::operator()(const FunctionView& function) const {
  const std::hash<std::string_view> hash_text;
  std::size_t hash = hash_text(function.name);
  boost::hash_combine(hash, hash_text(function.url));
  boost::hash_combine(hash, hash_text(function.library));
  boost::hash_combine(hash, function.script_id);
  boost::hash_combine(hash, function.line);
  boost::hash_combine(hash, function.column);
  return hash;
}

}  // namespace stackwire
