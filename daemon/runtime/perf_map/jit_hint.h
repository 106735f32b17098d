/* Tells the user what a JIT compiler needs before its code can be walked and named. */
#pragma once

#include "runtime/perf_map/jit_map.h"
#include "track/user_stack.h"

/* What the recent stacks of one process have shown. It starts as zeros. */
struct jit_hints {
	const struct compiler *compiler;
	const struct compiler *unreadable; /* The owner sets it, from jit_hint_find_unreadable(). */
	/* These count only stacks with JIT code. */
	uint64_t n_stacks, n_stacks_cut, n_stacks_unnamed;
};

/* To be called once for each sample. Sets ret[0] to advice if names are missing, and ret[1] to
 * advice if stacks are cut. Either map may be NULL. */
void jit_hints_advise(struct jit_hints *h, struct jit_map *map, struct jit_map *inherited,
		      const struct space *space, const struct user_stack *stack,
		      const char *ret[static 2]);

/* Returns the process's runtime if profd knows of it but cannot read its frames; or NULL. */
const struct compiler *jit_hint_find_unreadable(const struct space *space);
/* Whether the names of the process's files suggest a runtime that a walker may be able to read. */
bool jit_hint_expects_walker(const struct space *space);
