cmake_minimum_required(VERSION 3.22)
project(stackwire VERSION 0.2.0 LANGUAGES CXX)

option(STACKWIRE_TESTS "Build the tests and the programs that they sample" OFF)
option(STACKWIRE_PAGE "Build the web page into the server, which needs Node.js" ${PROJECT_IS_TOP_LEVEL})
option(STACKWIRE_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# The static libraries go into the shared one. Without interposition, that costs no inlining.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# Dependencies run one way, which the linker enforces: server -> protocol -> profile.
add_library(stackwire_profile STATIC)
stackwire_sources(stackwire_profile profile/*.cpp)
target_include_directories(stackwire_profile PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(stackwire_profile PUBLIC STACKWIRE_VERSION="${PROJECT_VERSION}")
# Without optimisation, simdjson would abort over deep nesting.
target_compile_definitions(stackwire_profile PUBLIC SIMDJSON_DEVELOPMENT_CHECKS=0)
if(STACKWIRE_TESTS)
  target_compile_definitions(stackwire_profile PUBLIC STACKWIRE_ASSERTIONS)
endif()
target_link_libraries(stackwire_profile
  PUBLIC Boost::headers Boost::url fmt::fmt nlohmann_json::nlohmann_json simdjson::simdjson
  PRIVATE PkgConfig::DEFLATE PkgConfig::EDLIB PkgConfig::ELFUTILS PkgConfig::RE2 PkgConfig::UTF8PROC
          ${STACKWIRE_LIBIBERTY} LibLZMA::LibLZMA ZLIB::ZLIB PkgConfig::ZSTD)
if(STACKWIRE_PAGE)
  add_subdirectory(web)
  target_link_libraries(stackwire_profile PRIVATE stackwire_page)
  target_compile_definitions(stackwire_profile PRIVATE STACKWIRE_PAGE)
endif()

add_library(stackwire_protocol STATIC)
stackwire_sources(stackwire_protocol protocol/*.cpp)
stackwire_optimise_lightly(stackwire_protocol)
include(protocol/domains/hints/embed.cmake)
target_link_libraries(stackwire_protocol PUBLIC stackwire_profile Threads::Threads)

add_library(stackwire_capture STATIC)
stackwire_sources(stackwire_capture server/capture/*.cpp server/files/*.cpp server/system/*.cpp)
target_link_libraries(stackwire_capture PUBLIC stackwire_protocol PRIVATE ${CMAKE_DL_LIBS})

add_library(stackwire_server STATIC)
stackwire_sources(stackwire_server
  server/app/*.cpp server/archive/*.cpp server/http/*.cpp server/network/*.cpp server/sources/*.cpp)
stackwire_optimise_lightly(stackwire_server)
target_link_libraries(stackwire_server PUBLIC stackwire_capture PRIVATE OpenSSL::SSL)
# GCC misreads the allocator of Asio's coroutines.
target_compile_options(stackwire_server PRIVATE -Wno-mismatched-new-delete)
include(cmake/agents.cmake)

set(public_headers ${PROJECT_SOURCE_DIR}/server/embed/include)
add_library(stackwire_embed OBJECT)
stackwire_sources(stackwire_embed server/embed/*.cpp)
target_include_directories(stackwire_embed PUBLIC ${public_headers})
target_link_libraries(stackwire_embed PUBLIC stackwire_server)

add_library(stackwire_library SHARED)
add_library(stackwire::stackwire ALIAS stackwire_library)
set(exports ${PROJECT_SOURCE_DIR}/server/embed/exports.map)
set_target_properties(stackwire_library PROPERTIES
  OUTPUT_NAME stackwire EXPORT_NAME stackwire LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(stackwire_library INTERFACE cxx_std_20)
target_include_directories(stackwire_library INTERFACE $<BUILD_INTERFACE:${public_headers}>)
target_link_libraries(stackwire_library PRIVATE stackwire_embed)
# A thread that has used a tag calls the library when it exits, so that is never unloaded.
target_link_options(stackwire_library PRIVATE LINKER:--version-script=${exports},-z,nodelete)

if(PROJECT_IS_TOP_LEVEL)
  add_executable(stackwire_cli)
  stackwire_sources(stackwire_cli server/cli/*.cpp)
  stackwire_optimise_lightly(stackwire_cli)
  set_target_properties(stackwire_cli PROPERTIES OUTPUT_NAME stackwire)
  target_link_libraries(stackwire_cli PRIVATE stackwire_server CLI11::CLI11 spdlog::spdlog)
  stackwire_workload(stackwire-demo demo/demo.cpp)
endif()

include(cmake/install.cmake)

if(STACKWIRE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
