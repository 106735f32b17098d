/* Has scripts read when a sample first needs them, and keeps their listings for as long as their
 * process lives, so that a new epoch of the catalog reads nothing again. Equal tables are kept
 * once, however many processes have them. These are functions of struct runtime
 * (runtime/runtime.h). */
#pragma once

#include "runtime/v8/script/v8_script.h"

void *v8_script_set_open(size_t budget_bytes);
void v8_script_set_close(void *shared);
void v8_script_set_free_process(void *own);
bool v8_script_set_prepare(void *shared, struct runtime_process *process,
			   const struct runtime_code *code);
void v8_script_set_advise(struct process *p, const struct user_stack *stack,
			  const char *ret[static 2]);

extern const struct runtime_inspector v8_script_set_inspector;
