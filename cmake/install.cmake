# cmake --install, find_package(stackwire) and the .deb.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/stackwire)
install(TARGETS stackwire_library EXPORT stackwire INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY server/embed/include/stackwire TYPE INCLUDE)
# The library exposes none of its dependencies, so the exported target is the whole config file.
install(EXPORT stackwire NAMESPACE stackwire:: FILE stackwire-config.cmake
  DESTINATION ${package_folder})
write_basic_package_version_file(stackwire-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/stackwire-config-version.cmake DESTINATION ${package_folder})

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
install(TARGETS stackwire_cli)
# The program writes its own manual page and completions, so they cannot fall behind its options.
function(stackwire_help_file name destination)
  set(file ${PROJECT_BINARY_DIR}/help/${name})
  add_custom_command(TARGET stackwire_cli POST_BUILD BYPRODUCTS ${file}
    COMMAND stackwire_cli ${ARGN} > ${file})
  install(FILES ${file} DESTINATION ${destination})
endfunction()
if(NOT CMAKE_CROSSCOMPILING)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/help)
  set(share ${CMAKE_INSTALL_DATADIR})
  stackwire_help_file(stackwire.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
  stackwire_help_file(stackwire ${share}/bash-completion/completions completion bash)
  stackwire_help_file(stackwire.fish ${share}/fish/vendor_completions.d completion fish)
  stackwire_help_file(_stackwire ${share}/zsh/vendor-completions completion zsh)
endif()
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md SECURITY.md LICENSE THIRD_PARTY_LICENSES.md
  TYPE DOC)
# Debian expects every notice in the file `copyright`, the only doc that slim images keep.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS LICENSE THIRD_PARTY_LICENSES.md)
file(READ LICENSE own_license)
file(READ THIRD_PARTY_LICENSES.md other_licenses)
file(WRITE ${PROJECT_BINARY_DIR}/copyright "${own_license}\n${other_licenses}")
install(FILES ${PROJECT_BINARY_DIR}/copyright TYPE DOC)
install(FILES deploy/stackwire@.service DESTINATION lib/systemd/system)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Record any program from Chrome DevTools")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A server and C++ library that samples native code and language runtimes, and
serves the profiles to DevTools, Perfetto and scripts.")
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The stackwire authors")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdebuginfod1")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
