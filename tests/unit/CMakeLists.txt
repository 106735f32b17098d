# The folders here mirror those of the source. Each test_*.c is one cmocka program, which is named
# after its top folder. That folder's other sources are shared by all the programs below it.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB_RECURSE programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
foreach(program ${programs})
  string(REGEX MATCH "^[^/]+" folder ${program})
  string(REGEX REPLACE "^elf$" elf_reader library ${folder})
  string(REGEX REPLACE "^runtime$" runtimes library ${library})
  get_filename_component(stem ${program} NAME_WE)
  if(NOT TARGET ${folder}_support)
    file(GLOB support CONFIGURE_DEPENDS ${folder}/*.c)
    list(FILTER support EXCLUDE REGEX "/test_[^/]*$")
    add_library(${folder}_support STATIC unit.c ${support})
    target_link_libraries(${folder}_support PUBLIC ${library} PkgConfig::CMOCKA)
    target_compile_definitions(${folder}_support PUBLIC
      TESTS_DIR="${PROJECT_SOURCE_DIR}/tests" BUILD_DIR="${PROJECT_BINARY_DIR}")
  endif()
  add_executable(${folder}_${stem} ${program})
  target_link_libraries(${folder}_${stem} ${folder}_support)
  add_test(NAME ${folder}_${stem} COMMAND ${folder}_${stem})
endforeach()

# The code under test looks for its helper programs beside the running one.
foreach(helper profd-elf profd-debuginfod profd-files)
  file(CREATE_LINK ../../${helper} ${CMAKE_CURRENT_BINARY_DIR}/${helper} SYMBOLIC)
  add_dependencies(track_support ${helper})
endforeach()
