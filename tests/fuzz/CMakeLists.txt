# Each fuzz_*.c is a libFuzzer target, linked to the libraries whose headers it includes.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB programs CONFIGURE_DEPENDS fuzz_*.c)
foreach(program ${programs})
  get_filename_component(name ${program} NAME_WE)
  if(PROFD_FUZZ)
    add_executable(${name} ${program})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    # Only compiled, for the warnings and so that clang-tidy knows its flags.
    add_library(${name} OBJECT ${program})
  endif()
  target_compile_options(${name} PRIVATE -Wno-missing-prototypes)

  file(STRINGS ${program} includes REGEX "^#include \"[a-z]+/")
  list(TRANSFORM includes REPLACE "^#include \"([a-z]+)/.*" "\\1")
  list(TRANSFORM includes REPLACE "^elf$" elf_reader)
  foreach(library base ${includes})
    if(TARGET ${library})
      target_link_libraries(${name} PRIVATE ${library})
    endif()
  endforeach()
endforeach()
