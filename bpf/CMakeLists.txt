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

# Makes NAME.skel.h from [FOLDER/]NAME.bpf.c, below the calling folder.
function(profd_skeleton path)
  get_filename_component(name ${path} NAME)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${path}.bpf.c)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h ${PROJECT_SOURCE_DIR}/bpf/*.h)
  # The instruction set is named since clang's default varies, and Linux 6.1 has none after v3.
  # A BPF build does not search the host's own folder for <asm/...>.
  set(flags -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Wno-unused-parameter
    -iquote ${PROJECT_SOURCE_DIR} -iquote ${PROJECT_SOURCE_DIR}/bpf/arch/${ARCH}
    -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
    -fdebug-prefix-map=${PROJECT_SOURCE_DIR}/=)
  if(PROFD_WERROR)
    list(APPEND flags -Werror)
  endif()
  # Linking the one object drops its DWARF and keeps its BTF.
  add_custom_command(OUTPUT ${name}.skel.h
    BYPRODUCTS ${name}.full.o ${name}.bpf.o
    COMMAND ${CLANG} ${flags} -c ${source} -o ${name}.full.o
    COMMAND ${BPFTOOL} gen object ${name}.bpf.o ${name}.full.o
    COMMAND ${BPFTOOL} gen skeleton ${name}.bpf.o name ${name}_bpf > ${name}.skel.h
    DEPENDS ${source} ${headers} ${CLANG}
    VERBATIM)
endfunction()

profd_skeleton(profd)
profd_skeleton(calls/calls)
profd_skeleton(kernel_code)
add_custom_target(skeleton DEPENDS profd.skel.h calls.skel.h kernel_code.skel.h)
