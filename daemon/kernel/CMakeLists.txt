pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET GLOBAL libbpf>=1.1)
profd_library(kernel arch base PkgConfig::LIBBPF)
add_dependencies(kernel skeleton)
target_include_directories(kernel SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/bpf)
