#pragma once

#include "protocol/recording/source.h"
#include "server/files/source_files.h"

/// The agents that sample the objects of Java and Node.js. Their blocks join the batches of the
/// native source, so that one process has its time, its native allocations and its objects.
namespace stackwire::remote {

/// Adds the objects of a command whose agents connect to `address`. Throws `Error`.
std::unique_ptr<Source> with_started_agents(std::unique_ptr<Source> native,
                                            std::string_view address,
                                            std::shared_ptr<SourceFiles> sources);

/// Adds the objects of the JVMs among a running process and its descendants. The agent is attached
/// at the start of each recording, and switches itself off at the end.
std::unique_ptr<Source> with_attached_agents(std::unique_ptr<Source> native, int pid,
                                             std::shared_ptr<SourceFiles> sources);

}  // namespace stackwire::remote

namespace stackwire {
/// cmake/agents.cmake defines these.
std::string_view java_agent_library();
std::string_view node_agent_library();
std::string_view node_preload_script();
}  // namespace stackwire
