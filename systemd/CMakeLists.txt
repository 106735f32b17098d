# The units hold absolute paths, and `cmake --install --prefix` may choose them after the build, so
# they are filled in while installing.
configure_file(install.cmake.in install.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install.cmake)
