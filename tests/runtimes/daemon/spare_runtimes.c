/* Rows that recognise no file. Each loads one more copy of a walker, so that the kernel has six. */
#include "runtime/runtime.h"

extern const struct walker_object python_walker, hotspot_walker;

const struct runtime spare_1_runtime = {.walker = &python_walker};
const struct runtime spare_2_runtime = {.walker = &hotspot_walker};
