# The programs once more, in runtimes/ of the build folder, with the runtimes of this folder added.
# bpf/ and daemon/ here are laid out like bpf/runtime/ and daemon/runtime/.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/runtimes)
profd_walkers(more_walkers bpf)
profd_runtime_libraries(more_ ${CMAKE_CURRENT_SOURCE_DIR}/daemon tests/runtimes/runtime_list.h)
target_link_libraries(more_examiners elf_reader)
target_link_libraries(more_languages base)
target_link_libraries(more_runtimes runtimes)

# The longer table comes first, so the linker has no need of the one in the program's libraries.
function(with_more_runtimes program library main)
  add_executable(more-${program} ${PROJECT_SOURCE_DIR}/${main})
  set_target_properties(more-${program} PROPERTIES OUTPUT_NAME ${program})
  foreach(part ${ARGN})
    target_sources(more-${program} PRIVATE $<TARGET_OBJECTS:more_${part}>)
  endforeach()
  target_link_libraries(more-${program} ${library})
endfunction()

with_more_runtimes(profd "service;more_walkers" daemon/service/main.c runtimes languages)
with_more_runtimes(profd-elf elf_reader daemon/elf/main.c examiners)
with_more_runtimes(profd-query query daemon/query/main.c languages)
with_more_runtimes(profctl cli cli/main.c languages)

file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
foreach(helper profd-files profd-match libprofd-jvm.so)
  file(CREATE_LINK ../${helper} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${helper} SYMBOLIC)
endforeach()
