pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET GLOBAL libseccomp)
profd_library(query base languages proto store PkgConfig::SECCOMP ${IBERTY_LIBRARY} m)
target_include_directories(query SYSTEM PRIVATE ${IBERTY_INCLUDE_DIR})

add_executable(profd-query main.c)
target_link_libraries(profd-query query)
add_executable(profd-match call_match_main.c)
target_link_libraries(profd-match query)
install(TARGETS profd-query profd-match DESTINATION ${PROFD_HELPER_DIR})

# The assembler includes the pictures' scripts and styles.
file(GLOB_RECURSE assets CONFIGURE_DEPENDS export/web/assets/*)
set_source_files_properties(export/web/web_assets.c PROPERTIES
  COMPILE_DEFINITIONS ASSETS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/export/web/assets"
  OBJECT_DEPENDS "${assets}")

pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
find_package(ZLIB REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)
add_custom_command(OUTPUT pprof.pb-c.c pprof.pb-c.h DEPENDS export/pprof.proto
  COMMAND ${PROTOC_C} --c_out=. --proto_path=${CMAKE_CURRENT_SOURCE_DIR}/export pprof.proto)
target_sources(query PRIVATE pprof.pb-c.c pprof.pb-c.h)
target_include_directories(query SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(query PUBLIC PkgConfig::PROTOBUF_C ZLIB::ZLIB)
