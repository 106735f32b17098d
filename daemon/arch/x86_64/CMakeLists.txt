find_library(ZYDIS Zydis REQUIRED)
# What profd needs too. The rest of code/ is for profd-elf alone.
set(common kernel_facts.c code/instruction.c code/way_out.c)
list(TRANSFORM common PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_library(arch STATIC ${common})
target_link_libraries(arch PUBLIC base ${ZYDIS})

file(GLOB sources CONFIGURE_DEPENDS code/*.c)
list(REMOVE_ITEM sources ${common})
add_library(arch_code STATIC ${sources})
target_link_libraries(arch_code PUBLIC arch elf_reader)
