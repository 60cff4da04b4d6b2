#pragma once

#include "profile/native/machine/arch.h"

namespace stackwire::native {

#if defined(__x86_64__)
inline constexpr Arch kHostArch = Arch::x86_64;
#elif defined(__aarch64__)
inline constexpr Arch kHostArch = Arch::aarch64;
#else
#error "live sampling needs x86-64 or AArch64"
#endif

}  // namespace stackwire::native
