include(GoogleTest)

add_library(stackwire_fuzz_targets STATIC)
stackwire_sources(stackwire_fuzz_targets fuzz/targets.cpp fuzz/*_parsers.cpp)
target_compile_options(stackwire_fuzz_targets PRIVATE -O0)
target_compile_definitions(stackwire_fuzz_targets PUBLIC
  STACKWIRE_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
target_link_libraries(stackwire_fuzz_targets PUBLIC stackwire_server)

add_executable(stackwire_fuzz EXCLUDE_FROM_ALL)
stackwire_sources(stackwire_fuzz fuzz/main.cpp)
target_link_libraries(stackwire_fuzz PRIVATE stackwire_fuzz_targets -fsanitize=fuzzer)

add_library(stackwire_replay STATIC)
stackwire_sources(stackwire_replay replay/*.cpp)
target_compile_options(stackwire_replay PRIVATE -O0)
target_link_libraries(stackwire_replay PUBLIC stackwire_server)

add_executable(record_replay EXCLUDE_FROM_ALL)
stackwire_sources(record_replay recorder/*.cpp)
target_link_libraries(record_replay PRIVATE stackwire_replay CLI11::CLI11)

add_executable(stackwire_tests)
stackwire_sources(stackwire_tests
  support/*.cpp profile/*.cpp protocol/*.cpp server/*.cpp fuzz/inputs_test.cpp)
# Optimising the tests themselves would double the time that they take to build.
target_compile_options(stackwire_tests PRIVATE -O0)
target_link_libraries(stackwire_tests
  PRIVATE stackwire_fuzz_targets stackwire_replay stackwire_embed GTest::gmock rapidcheck)
# The time limit only ends a test that hangs. Under a sanitizer, the longest test takes minutes.
gtest_discover_tests(stackwire_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 900)

# The search for runtimes is tested on these two files, which are never run.
add_library(engine SHARED workloads/exports/library.cpp)
target_compile_options(engine PRIVATE -fno-sanitize=all)
target_link_options(engine PRIVATE -fno-sanitize=all)
stackwire_workload(uses_engine workloads/exports/program.cpp)
set_target_properties(uses_engine PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(uses_engine PRIVATE -fno-pie)
target_link_libraries(uses_engine PRIVATE engine -no-pie)
add_dependencies(stackwire_tests uses_engine)

file(GLOB workloads CONFIGURE_DEPENDS workloads/*.cpp)
foreach(source IN LISTS workloads)
  get_filename_component(name ${source} NAME_WE)
  stackwire_workload(${name} ${source})
endforeach()
stackwire_workload(costs_with_frame_pointers workloads/costs.cpp)
target_compile_options(costs_with_frame_pointers PRIVATE -O0 -fno-omit-frame-pointer)
stackwire_workload(waits_with_frame_pointers workloads/waits.cpp)
target_compile_options(waits_with_frame_pointers PRIVATE -fno-omit-frame-pointer)

add_executable(record_events EXCLUDE_FROM_ALL)
stackwire_sources(record_events events/*.cpp support/event_log.cpp support/profiles.cpp)
target_link_libraries(record_events PRIVATE stackwire_fuzz_targets)

add_executable(write_events EXCLUDE_FROM_ALL)
stackwire_sources(write_events bench/write_events.cpp)
target_link_libraries(write_events PRIVATE stackwire_server)

# A program that uses the library as an embedder does.
function(stackwire_embedder name)
  add_executable(${name})
  stackwire_sources(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE stackwire::stackwire)
endfunction()

set(example ${PROJECT_SOURCE_DIR}/examples/embed)
stackwire_embedder(tiny ${example}/compiler.cpp ${example}/machine.cpp ${example}/main.cpp)
stackwire_embedder(self_profiled embedded/self_profiled.cpp)
target_link_libraries(self_profiled PRIVATE Boost::context)
stackwire_embedder(bench_embed bench/embed.cpp)
target_link_libraries(bench_embed PRIVATE benchmark::benchmark_main)
