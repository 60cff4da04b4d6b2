cmake_minimum_required(VERSION 3.22)
project(tiny LANGUAGES CXX)

set(STACKWIRE_GIT "" CACHE STRING "Build stackwire from this repository, not an installed one")
set(STACKWIRE_GIT_TAG main CACHE STRING "The branch, tag or commit to build")

if(STACKWIRE_GIT)
  include(FetchContent)
  FetchContent_Declare(stackwire GIT_REPOSITORY ${STACKWIRE_GIT} GIT_TAG ${STACKWIRE_GIT_TAG})
  FetchContent_MakeAvailable(stackwire)
else()
  find_package(stackwire 0.2 REQUIRED)
endif()

add_executable(tiny compiler.cpp machine.cpp main.cpp)
target_link_libraries(tiny PRIVATE stackwire::stackwire)
