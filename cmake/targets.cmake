option(STACKWIRE_UNITY "Compile many files together, which is several times faster" ON)
set(STACKWIRE_UNIT "^(profile/(formats|native|runtimes)/|[^/]+/)" CACHE STRING
  "Matches the part of a source's path that names its unit")

# Adds the files that match the patterns, in any folder below, and the project's warnings.
function(stackwire_sources target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target} PRIVATE ${sources})
  # Structs are filled by designated initializers that leave out what keeps its default.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
    $<$<CXX_COMPILER_ID:Clang>:-Wthread-safety> $<$<BOOL:${STACKWIRE_WERROR}>:-Werror>)

  # GCC takes the files of a unit for headers, and misjudges the bounds of std::string's inserts.
  target_compile_options(${target} PRIVATE
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage;-Wno-restrict>")

  # Most of the time goes into library headers and their templates, so the files are compiled in a
  # few large units. Names in anonymous namespaces must therefore be unique within a library.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${STACKWIRE_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${source})
    string(REGEX MATCH ${STACKWIRE_UNIT} folder ${folder})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Code that handles only requests and options needs no speed, and -Og halves its compile time.
function(stackwire_optimise_lightly target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
endfunction()

# A program to be sampled, built as users build theirs: optimised, with no frame pointers.
function(stackwire_workload name source)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -O2 -g -fomit-frame-pointer -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all)
  target_link_libraries(${name} PRIVATE Threads::Threads)
endfunction()
