#include "server/app/memory_setup.h"

#include "agent/managed_heap/messages.h"
#include "profile/base/text.h"
#include "server/capture/heap/heap_ring.h"
#include "server/sources/heap_agents/heap_agents.h"
#include "server/system/agent_files.h"

namespace stackwire {
/// cmake/agents.cmake defines this.
std::string_view heap_sampler_library();
}  // namespace stackwire

namespace stackwire::app {
namespace {

/// Prepends `value` to the user's own value of the variable.
void prepend(Environment& environment, const char* name, std::string value, char separator) {
  if (const char* present = getenv(name); present != nullptr && *present != '\0')
    value.append(1, separator).append(present);
  environment[name] = std::move(value);
}

}  // namespace

MemorySetup::MemorySetup(const SourceOptions& options) {
  if (!options.native.memory || options.command.empty()) return;
  heap_ring = std::make_shared<native::HeapRing>();
  environment[heap::kRingVariable] = heap_ring->address();
  prepend(environment, "LD_PRELOAD",
          agent_file(native::kHeapSamplerLibrary, heap_sampler_library()), ':');
  // AddressSanitizer would otherwise end a program in which it is not the first library.
  prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0", ':');

  agent_address = "@stackwire-" + random_id();
  environment[managed_heap::kSocketVariable] = agent_address;
  environment[managed_heap::kJavaAgentVariable] =
      agent_file("libstackwire-java.so", java_agent_library());
  environment[managed_heap::kNodeAgentVariable] =
      agent_file("stackwire.node", node_agent_library());
  environment[managed_heap::kNodeScriptVariable] =
      agent_file("stackwire.cjs", node_preload_script());
}

}  // namespace stackwire::app
