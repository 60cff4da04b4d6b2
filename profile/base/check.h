#pragma once

#include <cstdio>
#include <cstdlib>

/// States an internal invariant, which only a bug in stackwire can break. Never use it for input:
/// throw an `Error` or count a loss. It aborts in debug builds and in builds with the tests.
/// Elsewhere the condition is not evaluated, so that a bug cannot kill a program that embeds
/// stackwire.
#if !defined(NDEBUG) || defined(STACKWIRE_ASSERTIONS)
#define STACKWIRE_ASSERT(condition) \
  ((condition) ? void() : ::stackwire::assertion_failed(#condition, __FILE__, __LINE__))
#else
#define STACKWIRE_ASSERT(condition) static_cast<void>(sizeof((condition) ? 1 : 0))
#endif

namespace stackwire {

[[noreturn, gnu::cold]] inline void assertion_failed(const char* condition, const char* file,
                                                     int line) noexcept {
  std::fprintf(stderr, "%s:%d: stackwire's assertion failed: %s\n", file, line, condition);
  std::abort();
}

}  // namespace stackwire
