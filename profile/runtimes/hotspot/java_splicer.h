#pragma once

#include "profile/runtimes/hotspot/jvm.h"

namespace stackwire::runtimes::hotspot {

/// What the JVM says about a thread at the moment of a sample.
struct ThreadFacts {
  std::string name;
  /// The name of the virtual thread that it runs, or empty.
  std::string task_name;
  std::optional<native::RuntimeWait> wait;
};

/// Reads all that is needed to unwind a sample and to name its Java frames later. `deep_stack`
/// replaces the sample's copy of the stack, unless it is null.
std::shared_ptr<native::Splicer> capture_java_stack(Jvm& jvm, const native::CaughtThread& thread,
                                                    ThreadFacts facts,
                                                    std::shared_ptr<const std::string> deep_stack);

}  // namespace stackwire::runtimes::hotspot
