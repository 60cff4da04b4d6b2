#pragma once

#include <string_view>

namespace stackwire::perf {

inline constexpr std::size_t kCacheLine = 64;

/// Starts loading the bytes into the CPU's cache. A perf.data is far larger than that cache, and
/// waiting for one line after another would be most of the time that reading it takes.
[[gnu::always_inline]] inline void prefetch_bytes(std::string_view bytes) {
  for (std::size_t i = 0; i < bytes.size(); i += kCacheLine) __builtin_prefetch(&bytes[i]);
  if (!bytes.empty()) __builtin_prefetch(&bytes.back());
}

}  // namespace stackwire::perf
