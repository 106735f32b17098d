/* What the toy's examiner tells the daemon. */
#pragma once

#include <stdint.h>

struct toy_facts {
	uint64_t eval_offset, eval_size; /* Of toy_eval() in the file. */
	uint64_t current_from_eval; /* The address of `toy_current`, less that of toy_eval(). */
};
