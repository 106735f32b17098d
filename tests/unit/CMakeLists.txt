# A folder here is named after the library that it tests. Each test_*.c in it is one cmocka
# program; its other sources are shared by those programs.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(program ${programs})
  get_filename_component(library ${program} DIRECTORY)
  get_filename_component(stem ${program} NAME_WE)
  if(NOT TARGET ${library}_support)
    file(GLOB support CONFIGURE_DEPENDS ${library}/*.c)
    list(FILTER support EXCLUDE REGEX "/test_[^/]*$")
    add_library(${library}_support STATIC unit.c ${support})
    target_link_libraries(${library}_support PUBLIC ${library} PkgConfig::CMOCKA)
    target_compile_definitions(${library}_support PUBLIC
      TESTS_DIR="${PROJECT_SOURCE_DIR}/tests" BUILD_DIR="${PROJECT_BINARY_DIR}")
  endif()
  add_executable(${library}_${stem} ${program})
  target_link_libraries(${library}_${stem} ${library}_support)
  add_test(NAME ${library}_${stem} COMMAND ${library}_${stem})
endforeach()

# The code under test looks for its helper programs beside the running one.
foreach(helper profd-elf profd-debuginfod profd-files)
  file(CREATE_LINK ../../${helper} ${CMAKE_CURRENT_BINARY_DIR}/${helper} SYMBOLIC)
  add_dependencies(track_support ${helper})
endforeach()
