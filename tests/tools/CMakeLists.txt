# Programs that the system tests and the benchmark run.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
foreach(source load_bpf make_history pack_root print_waits replay write_slots)
  string(REPLACE _ - tool ${source})
  add_executable(${tool} ${source}.c)
  target_link_libraries(${tool} store)
  if(NOT PROFD_TESTS)
    set_target_properties(${tool} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endforeach()

target_link_libraries(load-bpf PkgConfig::LIBBPF)
target_link_libraries(print-waits PkgConfig::JANSSON)

profd_skeleton(replay.bpf.c)
target_sources(replay PRIVATE replay.skel.h)
target_include_directories(replay SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(replay PkgConfig::LIBBPF)
