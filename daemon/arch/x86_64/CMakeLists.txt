add_library(arch STATIC ${CMAKE_CURRENT_SOURCE_DIR}/kernel_facts.c)
target_link_libraries(arch PUBLIC base)

find_library(ZYDIS Zydis REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS code/*.c)
add_library(arch_code STATIC ${sources})
target_link_libraries(arch_code PUBLIC elf_reader ${ZYDIS})
