pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET GLOBAL libseccomp)
find_library(IBERTY_LIBRARY iberty REQUIRED)
profd_library(query base proto store PkgConfig::SECCOMP ${IBERTY_LIBRARY} m)

add_executable(profd-query main.c)
target_link_libraries(profd-query query)
install(TARGETS profd-query DESTINATION ${PROFD_HELPER_DIR})

# The assembler includes the pictures' scripts and styles.
file(GLOB assets CONFIGURE_DEPENDS export/assets/*)
set_source_files_properties(export/web_assets.c PROPERTIES
  COMPILE_DEFINITIONS ASSETS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/export/assets"
  OBJECT_DEPENDS "${assets}")
