# scripts/packages names the Debian and Ubuntu package of each.
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS url)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(simdjson REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
if(PROJECT_IS_TOP_LEVEL)  # Only the command line uses these.
  find_package(CLI11 REQUIRED)
  find_package(spdlog REQUIRED)
endif()
# Only its header is needed: the library is loaded when it is first used.
find_path(STACKWIRE_DEBUGINFOD_HEADER elfutils/debuginfod.h REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(EDLIB REQUIRED IMPORTED_TARGET edlib-1)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

# The demangler of perf and gdb: it reads both of Rust's schemes as well as C++.
find_library(STACKWIRE_LIBIBERTY iberty REQUIRED)
