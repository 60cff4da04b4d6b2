#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/targets.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const target = std::getenv("STACKWIRE_FUZZ");
  stackwire::fuzz::run_target(target != nullptr ? target : "",
                              {reinterpret_cast<const char*>(data), size});
  return 0;
}
