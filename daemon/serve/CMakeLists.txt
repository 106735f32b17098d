pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd)
profd_library(serve base proto config languages PkgConfig::MICROHTTPD m)

add_executable(profd-serve main.c)
target_link_libraries(profd-serve serve)
install(TARGETS profd-serve DESTINATION ${PROFD_HELPER_DIR})
