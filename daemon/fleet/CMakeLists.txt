pkg_check_modules(CURL REQUIRED IMPORTED_TARGET GLOBAL libcurl)
find_package(ZLIB REQUIRED)
profd_library(fleet config proto store PkgConfig::CURL ZLIB::ZLIB)

add_executable(profd-fleet main.c)
target_link_libraries(profd-fleet fleet)
install(TARGETS profd-fleet DESTINATION ${PROFD_HELPER_DIR})
