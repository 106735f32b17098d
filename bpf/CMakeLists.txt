set(CLANG clang CACHE STRING "The clang that compiles the BPF programs: a name on PATH, or a path")
set(remedy "The BPF programs need clang 14 or later: install one, and name it as in -DCLANG=clang-19.")
get_filename_component(clang_path "${CLANG}" PROGRAM)
if(NOT clang_path)
  message(FATAL_ERROR "Cannot find the program '${CLANG}'. ${remedy}")
endif()
execute_process(COMMAND ${clang_path} --version OUTPUT_VARIABLE clang_banner ERROR_QUIET)
if(NOT clang_banner MATCHES "clang version ([0-9]+)")
  message(FATAL_ERROR "${clang_path} is not clang. ${remedy}")
elseif(CMAKE_MATCH_1 LESS 14)
  message(FATAL_ERROR "${clang_path} is clang ${CMAKE_MATCH_1}. ${remedy}")
endif()
# The build may run CMake again, from another folder or with another PATH.
set_property(CACHE CLANG PROPERTY VALUE ${clang_path})

# The bpftool on Ubuntu's PATH is a script that works only with the running kernel's own package.
file(GLOB ubuntu_tools /usr/lib/linux-tools/*)
find_program(BPFTOOL NAMES bpftool HINTS ${ubuntu_tools} PATHS /usr/sbin REQUIRED)

# Makes NAME.bpf.o in the calling folder's build folder, from SOURCE, which is NAME.bpf.c.
function(profd_bpf_object source)
  get_filename_component(name ${source} NAME_WE)
  get_filename_component(source ${source} ABSOLUTE)
  get_filename_component(folder ${source} DIRECTORY)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${folder}/*.h ${PROJECT_SOURCE_DIR}/bpf/*.h)
  # The instruction set is named since clang's default varies, and Linux 6.1 has none after v3.
  # A BPF build does not search the host's own folder for <asm/...>.
  set(flags -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Wno-unused-parameter
    -iquote ${PROJECT_SOURCE_DIR} -iquote ${PROJECT_SOURCE_DIR}/bpf/arch/${ARCH}
    -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE} -fdebug-prefix-map=${PROJECT_SOURCE_DIR}/=)
  if(PROFD_WERROR)
    list(APPEND flags -Werror)
  endif()
  # Linking the one object drops its DWARF and keeps its BTF.
  add_custom_command(OUTPUT ${name}.bpf.o
    BYPRODUCTS ${name}.full.o
    COMMAND ${CLANG} ${flags} -c ${source} -o ${name}.full.o
    COMMAND ${BPFTOOL} gen object ${name}.bpf.o ${name}.full.o
    DEPENDS ${source} ${headers} ${CLANG}
    VERBATIM)
endfunction()

# The same, and NAME.skel.h, through which C loads the object.
function(profd_skeleton source)
  get_filename_component(name ${source} NAME_WE)
  profd_bpf_object(${source})
  add_custom_command(OUTPUT ${name}.skel.h
    COMMAND ${BPFTOOL} gen skeleton ${name}.bpf.o name ${name}_bpf > ${name}.skel.h
    DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${name}.bpf.o
    VERBATIM)
endfunction()

# Makes a library that defines NAME_walker, for the runtime's row, from each FOLDER/NAME/NAME.bpf.c.
function(profd_walkers target folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*/*.bpf.c)
  set(made)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    profd_bpf_object(${source})
    add_custom_command(OUTPUT ${name}_walker.c
      COMMAND ${CMAKE_COMMAND} -DNAME=${name} -P ${PROJECT_SOURCE_DIR}/bpf/embed_walker.cmake
      DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${name}.bpf.o ${PROJECT_SOURCE_DIR}/bpf/embed_walker.cmake
      VERBATIM)
    list(APPEND made ${CMAKE_CURRENT_BINARY_DIR}/${name}_walker.c)
  endforeach()
  add_library(${target} STATIC ${made})
endfunction()

profd_skeleton(profd.bpf.c)
profd_skeleton(calls/calls.bpf.c)
profd_skeleton(kernel_code.bpf.c)
profd_walkers(walkers runtime)
add_custom_target(skeleton DEPENDS profd.skel.h calls.skel.h kernel_code.skel.h)
add_dependencies(skeleton walkers)
