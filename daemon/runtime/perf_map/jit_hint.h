/* Tells the user what a runtime needs before its JIT code can be walked and named. */
#pragma once

#include "track/user_stack.h"

/* To be called once for each sample. Gives a sentence on names and one on stacks, each NULL unless
 * the sample shows that something is missing. */
void jit_hints(struct process *process, const struct user_stack *stack, const char *ret[static 2]);
