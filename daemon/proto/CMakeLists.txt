profd_library(proto base PkgConfig::JANSSON)

# The interface file becomes a C string. Changing it makes CMake run again.
set(interface ${CMAKE_CURRENT_SOURCE_DIR}/io.profd.Profiler.varlink)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${interface})
file(READ ${interface} hex HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
file(CONFIGURE OUTPUT interface.c
  CONTENT "const char varlink_profd_interface[] = \"@escaped@\";\n" @ONLY)
target_sources(proto PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/interface.c)
