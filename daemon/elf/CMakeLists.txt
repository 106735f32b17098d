pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET GLOBAL libdw libelf)
pkg_check_modules(LZMA REQUIRED IMPORTED_TARGET GLOBAL liblzma)
pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
pkg_check_modules(DEBUGINFOD REQUIRED IMPORTED_TARGET libdebuginfod)

# Not "elf", which the linker would take for libelf.
profd_library(elf_reader store PkgConfig::LIBDW PkgConfig::LZMA PkgConfig::SECCOMP
  PkgConfig::JANSSON arch_code examiners ${IBERTY_LIBRARY})
target_include_directories(elf_reader SYSTEM PRIVATE ${IBERTY_INCLUDE_DIR})

add_executable(profd-elf main.c)
target_link_libraries(profd-elf elf_reader)

add_executable(profd-debuginfod debuginfod_main.c)
target_link_libraries(profd-debuginfod base PkgConfig::DEBUGINFOD)

install(TARGETS profd-elf profd-debuginfod DESTINATION ${PROFD_HELPER_DIR})
