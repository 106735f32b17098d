# Built only where a JDK's headers are installed. The result serves any JVM, and needs only libc.
file(GLOB jdk_includes /usr/lib/jvm/*/include)
find_path(JVMTI_INCLUDE_DIR jvmti.h HINTS $ENV{JAVA_HOME}/include PATHS ${jdk_includes})
if(NOT JVMTI_INCLUDE_DIR)
  message(STATUS "No JDK found: libprofd-jvm.so will not be built")
  return()
endif()

add_library(profd-jvm MODULE perf_map.c)
target_include_directories(profd-jvm SYSTEM PRIVATE ${JVMTI_INCLUDE_DIR} ${JVMTI_INCLUDE_DIR}/linux)
# A JVM has no sanitizer's runtime to offer.
target_compile_options(profd-jvm PRIVATE -fno-sanitize=all)
target_link_options(profd-jvm PRIVATE -fno-sanitize=all)
set_target_properties(profd-jvm PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS profd-jvm DESTINATION ${PROFD_HELPER_DIR})
