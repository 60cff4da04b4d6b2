#pragma once

#include "profile/runtimes/hotspot/jvm.h"

namespace stackwire::runtimes::hotspot {

/// Reads all that is needed to unwind a sample and to name its Java frames later. `deep_stack`
/// replaces the sample's copy of the stack, unless it is null.
std::shared_ptr<native::Splicer> capture_java_stack(Jvm& jvm, const native::CaughtThread& thread,
                                                    std::string thread_name,
                                                    std::shared_ptr<const std::string> deep_stack);

}  // namespace stackwire::runtimes::hotspot
