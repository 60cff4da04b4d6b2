#pragma once

#include "profile/runtimes/hotspot/jvm.h"

namespace stackwire::runtimes::hotspot {

/// Reads all that is needed to unwind a sample and to name its Java frames later.
std::shared_ptr<native::Splicer> capture_java_stack(Jvm& jvm, const native::CaughtThread& thread,
                                                    std::string thread_name);

}  // namespace stackwire::runtimes::hotspot
