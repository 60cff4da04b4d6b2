# Finds every dependency, and reports all the missing ones at once, each with its Debian package.
# scripts/packages installs them.

set(stackwire_missing "")

macro(stackwire_require package name result)
  if(NOT ${result})
    string(APPEND stackwire_missing "  ${name}: install ${package}\n")
  endif()
endmacro()

# Each of these macros takes the Debian package, and then what to search for.
macro(stackwire_find_package package name)
  find_package(${name} ${ARGN} QUIET)
  stackwire_require("${package}" ${name} ${name}_FOUND)
endmacro()

macro(stackwire_find_boost part)
  find_package(Boost 1.81 CONFIG QUIET COMPONENTS ${part})
  stackwire_require("libboost-${part}-dev, or on Debian 12 libboost-${part}1.81-dev"
    "Boost.${part} 1.81 or later" Boost_FOUND)
endmacro()

macro(stackwire_find_module package prefix)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${prefix} QUIET IMPORTED_TARGET ${ARGN})
    stackwire_require("${package}" ${ARGV2} ${prefix}_FOUND)
  endif()
endmacro()

macro(stackwire_find_header package variable header)
  find_path(${variable} ${header})
  stackwire_require(${package} ${header} ${variable})
  if(${variable})
    include_directories(SYSTEM ${${variable}})
  endif()
endmacro()

stackwire_find_boost(url)
stackwire_find_package(libfmt-dev fmt)
stackwire_find_package(nlohmann-json3-dev nlohmann_json)
stackwire_find_package(liblzma-dev LibLZMA)
stackwire_find_package(libssl-dev OpenSSL)
stackwire_find_package(libsimdjson-dev simdjson)
stackwire_find_package(libc6-dev Threads)
stackwire_find_package(zlib1g-dev ZLIB)
stackwire_find_header(libprotozero-dev STACKWIRE_PROTOZERO_HEADER protozero/pbf_reader.hpp)
# libdebuginfod itself is optional, and is loaded at run time.
stackwire_find_header(libdebuginfod-dev STACKWIRE_DEBUGINFOD_HEADER elfutils/debuginfod.h)

stackwire_find_package(pkg-config PkgConfig)
stackwire_find_module("libdw-dev and libelf-dev" ELFUTILS libdw libelf)
stackwire_find_module(libdeflate-dev DEFLATE libdeflate)
stackwire_find_module(libedlib-dev EDLIB edlib-1)
stackwire_find_module(libre2-dev RE2 re2)
stackwire_find_module(libutf8proc-dev UTF8PROC libutf8proc)
stackwire_find_module(libzstd-dev ZSTD libzstd)

# libiberty has the demangler of perf and gdb, which reads C++ and both of Rust's schemes.
find_library(STACKWIRE_LIBIBERTY iberty)
stackwire_require(libiberty-dev libiberty STACKWIRE_LIBIBERTY)

if(PROJECT_IS_TOP_LEVEL)  # Only the command-line program uses these.
  stackwire_find_package(libcli11-dev CLI11)
  stackwire_find_package(libspdlog-dev spdlog)
endif()

if(STACKWIRE_PAGE)
  find_program(STACKWIRE_NODE node)
  find_program(STACKWIRE_NPM npm)
  stackwire_require("nodejs, or pass -DSTACKWIRE_PAGE=OFF" "Node.js 18 or later" STACKWIRE_NODE)
  stackwire_require("npm, or pass -DSTACKWIRE_PAGE=OFF" npm STACKWIRE_NPM)
endif()

if(STACKWIRE_TESTS)
  stackwire_find_boost(context)
  stackwire_find_package(libbenchmark-dev benchmark)
  stackwire_find_package("libgtest-dev and libgmock-dev" GTest)
  stackwire_find_package(librapidcheck-dev rapidcheck)
endif()

if(stackwire_missing)
  message(FATAL_ERROR "stackwire needs dependencies that were not found:\n${stackwire_missing}"
    "On Debian and Ubuntu, `scripts/packages build` installs what the build needs, and "
    "`scripts/packages test` what the tests need.")
endif()
