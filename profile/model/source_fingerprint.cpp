#include "profile/model/source_fingerprint.h"

#include <fmt/core.h>

namespace stackwire {

std::string source_fingerprint(std::string_view text) {
  // This is 64-bit FNV-1a. Traces store the result, so it must never change.
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) {
    if (byte < 0x80 && byte != '\r') hash = (hash ^ byte) * 0x100000001b3;
  }
  return fmt::format("{:016x}", hash);
}

bool source_has_changed(const ProfileData& profile, std::string_view url, std::string_view text) {
  const auto recorded = profile.source_fingerprints.find(url);
  return recorded != profile.source_fingerprints.end() &&
         recorded->second != source_fingerprint(text);
}

}  // namespace stackwire
