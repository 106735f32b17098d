# Programs that the system tests and the benchmark run.
add_executable(write-slots write_slots.c)
target_link_libraries(write-slots store)
set_target_properties(write-slots PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
if(NOT PROFD_TESTS)
  set_target_properties(write-slots PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

add_executable(make-history make_history.c)
target_link_libraries(make-history store)
set_target_properties(make-history PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
if(NOT PROFD_TESTS)
  set_target_properties(make-history PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
