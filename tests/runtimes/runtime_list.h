/* The product's runtimes, and those that only the tests have. Six of them have a walker. */
#include "runtime/runtime_list.h"
WALKER(toy)
NAMER(spare_1)
NAMER(spare_2)
