# cmake --install, find_package(stackwire) and the .deb.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/stackwire)
install(TARGETS stackwire_library EXPORT stackwire INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY server/embed/include/stackwire TYPE INCLUDE)
# The library shows none of its dependencies, so its target is all that the package has to say.
install(EXPORT stackwire NAMESPACE stackwire:: FILE stackwire-config.cmake
  DESTINATION ${package_folder})
write_basic_package_version_file(stackwire-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/stackwire-config-version.cmake DESTINATION ${package_folder})

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
install(TARGETS stackwire_cli)
install(DIRECTORY docs examples TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Record any program from Chrome DevTools")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A server and C++ library that samples native code and language runtimes, and
serves the profiles to DevTools, Perfetto and scripts.")
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The stackwire project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
