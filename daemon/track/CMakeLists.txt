profd_library(track store runtimes arch)

add_executable(profd-files files/foreign_main.c)
target_link_libraries(profd-files track)
install(TARGETS profd-files DESTINATION ${PROFD_HELPER_DIR})
