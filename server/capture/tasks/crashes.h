#pragma once

#include <optional>
#include <string>

#include "server/system/descriptor.h"

namespace stackwire::native {

/// The name of the signal that has killed a process. The kernel reports it only to the parent.
/// Others can read it in /proc until the parent has waited, and from Linux 6.15 also afterwards,
/// through a pidfd that they opened in time.
///
/// Children are ended by SIGPIPE or SIGTERM as a matter of course, so with `only_crashes` only
/// faults, aborts and SIGKILL count.
std::optional<std::string> fatal_signal(int pid, const Descriptor& pidfd, bool only_crashes);

}  // namespace stackwire::native
