/* What the fuzzers of the runtimes' steps have in common. */
#pragma once

#include <assert.h>

#include "runtime/common/host_memory.h"
#include "runtime/common/host_scratch.h"

#define MAX_STEPS 16

/* Steps until the stack ends. `read` counts its calls in `n_reads`, which starts anew with each
 * step. */
static inline void take_steps(int (*step)(struct scratch *), struct scratch *s, host_read_fn *read,
			      void *memory, size_t *n_reads)
{
	g_autoptr(GPtrArray) records =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	host_bpf_begin(read, memory, records);
	int result = STEP_DONE;
	for (int i = 0; i < MAX_STEPS && result == STEP_DONE; i++) {
		uint32_t n_before = s->n_words;
		*n_reads = 0;
		result = step(s);
		assert(result != STEP_DECLINED || s->n_words == n_before);
	}
}
