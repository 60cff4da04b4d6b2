# Agents are the code that `--memory` loads into programs. They are compiled into the server, so
# that the stackwire binary works when it is copied alone.

# Defines `std::string_view stackwire::NAME()`, which has the bytes of a file. Further arguments are
# the targets that make the file.
function(stackwire_embed_agent name file)
  set(source ${PROJECT_BINARY_DIR}/agents/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <string_view>
asm(".pushsection .rodata; @name@_start: .incbin \"@file@\"; @name@_end: .popsection");
extern "C" __attribute__((visibility("hidden"))) const char @name@_start[], @name@_end[];
namespace stackwire {
std::string_view @name@() { return {@name@_start, @name@_end}; }
}
]])
  target_sources(stackwire_server PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${file};${ARGN}")
endfunction()

# A library that runs inside other programs. It needs only a C library, glibc or musl.
function(stackwire_agent_library target)
  add_library(${target} MODULE)
  stackwire_sources(${target} ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -O2 -g0 -fno-exceptions -fno-rtti -fno-sanitize=all
    -fno-stack-protector -fno-threadsafe-statics -fasynchronous-unwind-tables -fno-plt
    -fvisibility-inlines-hidden -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
  target_link_options(${target} PRIVATE -nostdlib -fno-sanitize=all LINKER:--no-undefined)
  target_link_libraries(${target} PRIVATE c gcc)
endfunction()

stackwire_agent_library(stackwire-heap agent/heap/*.cpp)
target_compile_options(stackwire-heap PRIVATE -ftls-model=initial-exec)
stackwire_embed_agent(heap_sampler_library ${PROJECT_BINARY_DIR}/libstackwire-heap.so stackwire-heap)

# An agent for a runtime that collects garbage. It has its own copy of the C++ library, and is never
# unloaded, since its threads and callbacks outlive a recording.
function(stackwire_runtime_agent runtime)
  set(target stackwire-${runtime})
  add_library(${target} MODULE)
  stackwire_sources(${target} agent/${runtime}/*.cpp agent/managed_heap/*.cpp)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -O2 -g0 -fno-exceptions -fno-sanitize=all
    -fvisibility=hidden -ffunction-sections)
  target_link_options(${target} PRIVATE -fno-sanitize=all -static-libstdc++ -static-libgcc
    LINKER:--no-undefined,--gc-sections,--exclude-libs,ALL,-z,nodelete)
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  stackwire_embed_agent(${runtime}_agent_library ${PROJECT_BINARY_DIR}/lib${target}.so ${target})
endfunction()

stackwire_runtime_agent(java)
stackwire_runtime_agent(node)
stackwire_embed_agent(node_preload_script ${PROJECT_SOURCE_DIR}/agent/node/preload.cjs)
