# Each NAME.in here, but for the script, is a unit.
file(GLOB units CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} profd*.in)
list(TRANSFORM units REPLACE "\\.in$" "")

# The units hold absolute paths, and `cmake --install --prefix` may choose them after the build, so
# they are filled in while installing.
configure_file(install.cmake.in install.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install.cmake)

add_subdirectory(debian)
