#pragma once

#include "server/system/descriptor.h"

namespace stackwire::remote {

/// Whether the process has loaded HotSpot.
bool is_jvm(int pid);

/// Loads the agent whose file has the bytes `library` into a running JVM, through the attach
/// mechanism that jcmd uses, and returns the agent's connection. Throws an `Error` with the reason.
Descriptor attach_java_agent(int pid, std::string_view library);

/// Why the agent was not loaded, according to the JVM's reply. The reply has a status on its first
/// line, followed by the agent's result or the JVM's error message.
std::string attach_failure_in(std::string_view reply);

}  // namespace stackwire::remote
