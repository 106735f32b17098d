/* Single-steps a program to its end, keeps the true chain of calls by watching them happen, and
 * compares a walk with that chain at every instruction. */
#pragma once

#include "tracee.h"

struct shadow_options {
	bool from_start;     /* Else from the first breakpoint, where the walk must be whole. */
	bool switches_stack; /* By longjmp or the like: either end of the switch is then true. */
	const char *excused; /* Matches the folded walks that the program's own rules get wrong. */
};

struct shadow_result {
	size_t n_steps;
	size_t n_cut;    /* True as far as they went. */
	size_t n_wrong;  /* With a false caller, or a false root. */
	GString *report; /* The first few of both. */
};

struct shadow_result shadow_run(const char *dir, const char *command,
				struct shadow_options options);
