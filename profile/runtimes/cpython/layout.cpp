#include "profile/runtimes/cpython/layout.h"

#include <array>

namespace stackwire::runtimes::cpython {

std::optional<PythonLayout> layout_of(int minor) {
  // clang-format off
  constexpr std::array<PythonLayout, kNewestMinor - kOldestMinor + 1> kLayouts = {{
      {9,  32,  0,    8,    176, 24, 24, 32, 104, 0,  360, 104, 112, 40, 120, 0,   864},
      {10, 32,  0,    8,    176, 24, 24, 32, 96,  0,  352, 104, 112, 40, 120, 0,   872},
      {11, 40,  0,    16,   160, 56, 48, 32, 56,  68, 72,  112, 128, 72, 136, 184, 872},
      {12, 40,  0,    72,   144, 56, 8,  0,  56,  70, 72,  112, 128, 68, 136, 192, 880},
      {13, 632, 7264, 7344, 160, 72, 8,  0,  56,  70, 72,  112, 128, 68, 136, 200, 880},
      {14, 808, 7272, 7344, 160, 72, 8,  0,  56,  74, 80,  112, 128, 68, 136, 208, 880},
      {15, 936, 7264, 7336, 184, 72, 8,  0,  56,  74, 80,  112, 128, 68, 136, 208, 888},
  }};
  // clang-format on
  if (minor < kOldestMinor || minor > kNewestMinor) return std::nullopt;
  return kLayouts.at(minor - kOldestMinor);
}

}  // namespace stackwire::runtimes::cpython
