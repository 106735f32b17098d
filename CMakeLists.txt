cmake_minimum_required(VERSION 3.18)
project(profd VERSION 0.2.0 LANGUAGES C)

option(PROFD_WERROR "Treat compiler warnings as errors" OFF)
option(PROFD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PROFD_FUZZ "Build the libFuzzer targets; needs clang and PROFD_TESTS" OFF)
option(PROFD_TESTS "Build the tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
# Assertions guard our own invariants and stay on in every build.
string(REPLACE "-DNDEBUG" "" CMAKE_C_FLAGS_RELWITHDEBINFO "${CMAKE_C_FLAGS_RELWITHDEBINFO}")
string(REPLACE "-DNDEBUG" "" CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The programs find their helpers beside themselves, so they run in place.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# All that depends on the processor is in bpf/arch/${ARCH} and daemon/arch/${ARCH}.
set(ARCH ${CMAKE_SYSTEM_PROCESSOR})
if(NOT EXISTS ${PROJECT_SOURCE_DIR}/daemon/arch/${ARCH})
  message(FATAL_ERROR "profd does not run on ${ARCH} processors.")
endif()

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET GLOBAL glib-2.0>=2.74)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
# Debian keeps libiberty's headers in a folder of their own, and Fedora does not.
find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)

set(PROFD_HELPER_DIR ${CMAKE_INSTALL_LIBEXECDIR}/profd)
file(RELATIVE_PATH helpers_from_bin
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/profd)

add_compile_definitions(_GNU_SOURCE PROFD_VERSION="${PROJECT_VERSION}"
  PROFD_HELPERS_FROM_BIN="${helpers_from_bin}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wvla
  -Wmissing-prototypes -Wstrict-prototypes -Wno-unused-parameter -Wno-missing-field-initializers
  -fstack-protector-strong)
add_link_options(LINKER:--as-needed LINKER:-z,relro LINKER:-z,now)
if(PROFD_WERROR)
  add_compile_options(-Werror)
endif()
if(PROFD_SANITIZE)
  add_compile_definitions(PROFD_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
if(PROFD_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Headers are named by their folder: "base/log.h", "bpf/shared/records.h", "config/settings.h".
# Those of the processor have no folder: "arch_registers.h".
add_compile_options("SHELL:-iquote ${PROJECT_SOURCE_DIR}"
  "SHELL:-iquote ${PROJECT_SOURCE_DIR}/daemon" "SHELL:-iquote ${PROJECT_SOURCE_DIR}/bpf/arch/${ARCH}")

# profd_library(NAME LIBRARIES...) makes one library of a folder's sources, all but its programs'
# main files.
function(profd_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  list(FILTER sources EXCLUDE REGEX "[/_]main\\.c$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

add_subdirectory(bpf)
add_subdirectory(config)
add_subdirectory(daemon/base)
add_subdirectory(daemon/proto)
add_subdirectory(daemon/store)
add_subdirectory(daemon/kernel)
add_subdirectory(daemon/track)
add_subdirectory(daemon/runtime)
add_subdirectory(daemon/service)
add_subdirectory(daemon/elf)
add_subdirectory(daemon/arch/${ARCH})
add_subdirectory(daemon/jvm)
add_subdirectory(daemon/query)
add_subdirectory(daemon/serve)
add_subdirectory(daemon/fleet)
add_subdirectory(cli)
add_subdirectory(docs)
add_subdirectory(systemd)
add_subdirectory(tests/tools)

if(PROFD_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
  if(NOT PROFD_SANITIZE)
    add_subdirectory(tests/sanitized)
    add_subdirectory(tests/runtimes)
  endif()
endif()
