# The packages go into the build folder, so the sources can be read-only.
set(manifests package.json package-lock.json)
list(TRANSFORM manifests PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_custom_command(OUTPUT packages.stamp
  COMMAND ${CMAKE_COMMAND} -E copy ${manifests} .
  COMMAND ${STACKWIRE_NPM} ci --ignore-scripts --no-audit --no-fund --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch packages.stamp
  DEPENDS ${manifests}
  COMMENT "Installing the page's npm packages")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
add_custom_command(OUTPUT page_content.cpp
  COMMAND ${STACKWIRE_NODE} ${CMAKE_CURRENT_SOURCE_DIR}/build.mjs .
  DEPENDS build.mjs ${sources} ${CMAKE_CURRENT_BINARY_DIR}/packages.stamp
  COMMENT "Bundling the page")

add_library(stackwire_page STATIC ${CMAKE_CURRENT_BINARY_DIR}/page_content.cpp)
set_target_properties(stackwire_page PROPERTIES UNITY_BUILD OFF)
