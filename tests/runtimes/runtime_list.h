/* The product's runtimes, and those that only the tests have. */
#include "runtime/runtime_list.h"
WALKER(toy)
