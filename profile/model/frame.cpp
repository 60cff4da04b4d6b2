#include "profile/model/frame.h"

#include <boost/container_hash/hash.hpp>

#include "profile/model/enum_names.h"

namespace stackwire {
namespace {
constexpr std::array<std::string_view, 7> kKindNames = {"script", "native", "host", "gc",
                                                        "wasm",   "kernel", "label"};
}  // namespace

std::string_view to_string(FrameKind kind) { return kKindNames.at(static_cast<std::size_t>(kind)); }

std::optional<FrameKind> parse_frame_kind(std::string_view name) {
  return find_enumerator<FrameKind>(kKindNames, name);
}

std::size_t FrameHash::operator()(const FrameView& frame) const {
  const std::hash<std::string_view> hash_text;
  std::size_t hash = hash_text(frame.name);
  boost::hash_combine(hash, hash_text(frame.url));
  boost::hash_combine(hash, hash_text(frame.library));
  boost::hash_combine(hash, frame.script_id);
  boost::hash_combine(hash, frame.line);
  boost::hash_combine(hash, frame.column);
  return hash;
}

}  // namespace stackwire
