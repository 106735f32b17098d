pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET GLOBAL libseccomp)
find_library(IBERTY_LIBRARY iberty REQUIRED)
profd_library(query base proto store PkgConfig::SECCOMP ${IBERTY_LIBRARY})

add_executable(profd-query main.c)
target_link_libraries(profd-query query)
install(TARGETS profd-query DESTINATION ${PROFD_HELPER_DIR})
