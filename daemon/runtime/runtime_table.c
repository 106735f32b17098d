/* Builds the table of runtimes from their list (runtime_list.h). */
#include "runtime/runtime.h"

#define WALKER(name) extern const struct runtime name##_runtime;
#define NAMER(name) WALKER(name)
#include RUNTIME_LIST
#undef WALKER

#define WALKER(name) &name##_runtime,
const struct runtime *const runtimes[MAX_RUNTIMES + 1] = {
#include RUNTIME_LIST
	NULL,
};
