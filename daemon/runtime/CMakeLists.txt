file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "_examiner\\.c$")
add_library(runtimes STATIC ${sources})
target_link_libraries(runtimes PUBLIC track kernel)
