#pragma once

#include <span>

#include "profile/model/profile.h"

/// Whether the function belongs to the program, and not to the system, the runtime or an installed
/// package. All locks and reads end in the same few library functions, so only the program's own
/// frames identify a wait.
namespace stackwire {

bool is_own_code(const Function& function);

/// Which functions are the program's own, by `FunctionId`. It is stricter than `is_own_code`, since
/// it also knows the profile's binaries. If there are `folders`, only the code under them is own.
std::vector<bool> own_functions(const ProfileData& profile,
                                std::span<const std::string> folders = {});

/// The frame that best identifies where a stack is in the program.
struct OwnFrame {
  /// The stack from that frame outwards.
  StackId stack = StackId::idle;
  /// False if the stack has none of the program's own code, so that a library's frame was chosen.
  bool is_own = false;
};

/// Prefers a script's function to the machine code that runs it, and the program's to a library's.
/// `stack` must not be idle.
OwnFrame own_frame(const ProfileData& profile, StackId stack);

}  // namespace stackwire
