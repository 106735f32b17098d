/* What profd-elf finds out about a file that holds Perl 5. */
#pragma once

#include <stdint.h>

struct perl_facts {
	uint32_t version; /* 36 for 5.36. */
	uint32_t has_threads;
	uint64_t eval_offset, eval_size; /* Of Perl_runops_standard() in the file. */
	/* With threads, the offsets of PL_curcop and PL_curstackinfo in an interpreter. Without,
	 * their addresses less that of the evaluator. `stack` is 0 if they were not found. */
	uint64_t statement, stack;
};
