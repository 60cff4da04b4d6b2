#pragma once

#include <string_view>

namespace stackwire::cdp {

/// A picture of `hint.svg`, which tells the user of DevTools what to press.
struct HintPicture {
  int width = 0;
  int height = 0;
  std::string_view png;
};

/// The build makes these from the PNG files beside this header.
extern const HintPicture kSmallHint;
extern const HintPicture kLargeHint;

}  // namespace stackwire::cdp
