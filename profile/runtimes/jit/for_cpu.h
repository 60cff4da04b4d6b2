#pragma once

#include "profile/base/error.h"
#include "profile/native/machine/arch.h"

namespace stackwire::runtimes {

/// Chooses the part of a reader that is written for `arch`. For any other CPU it throws the `Error`
/// that `ScriptRuntime::open` describes.
template <class Cpu>
Cpu for_cpu(native::Arch arch, const Cpu& x86_64, const Cpu& aarch64) {
  if (arch == native::Arch::x86_64) return x86_64;
  if (arch == native::Arch::aarch64) return aarch64;
  throw Error("Script frames can be read only on x86-64 and AArch64.");
}

}  // namespace stackwire::runtimes
