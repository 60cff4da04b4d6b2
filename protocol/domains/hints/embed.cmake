# Compiles the two pictures of the hint into the protocol library.
set(source "#include \"protocol/domains/hints/hints.h\"\nusing namespace std::literals;\n")
foreach(size IN ITEMS Small Large)
  string(TOLOWER ${size}.png name)
  set(picture ${CMAKE_CURRENT_LIST_DIR}/${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${picture})
  # A PNG file has its width at byte 16, and its height at byte 20.
  file(READ ${picture} width OFFSET 16 LIMIT 4 HEX)
  file(READ ${picture} height OFFSET 20 LIMIT 4 HEX)
  file(READ ${picture} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${bytes})
  string(APPEND source "constinit const stackwire::cdp::HintPicture stackwire::cdp::k${size}Hint"
                       "{0x${width}, 0x${height}, \"${bytes}\"sv};\n")
endforeach()
file(CONFIGURE OUTPUT hints.cpp CONTENT "${source}" @ONLY)
target_sources(stackwire_protocol PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/hints.cpp)
