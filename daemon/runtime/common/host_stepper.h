/* Compiles a runtime's step (bpf/runtime/stepper.h) into the daemon. A source file includes this,
 * then the runtime's headers, and defines the runtime's step() as a call of stepper_step(). The
 * caller fills in a struct scratch, and has called host_bpf_begin().
 *
 * Each thread has its own workspaces, caches and table of sent ids, which last as long as it does.
 * So a salt must not be used again until the records that were made with it have been delivered. */
#pragma once

#include "runtime/common/host_bpf.h"
#include "runtime/common/host_scratch.h"

#include "arch_step.h"
#include "bpf/runtime/stepper.h"

#define STEPPER_WORKSPACE(type, name, n)                                   \
	__noinline type *name(__u64 index)                                 \
	{                                                                  \
		static GPrivate per_thread = G_PRIVATE_INIT(g_free);       \
		typeof(type) *all = g_private_get(&per_thread);            \
		if (!all)                                                  \
			g_private_set(&per_thread, all = g_new0(type, n)); \
		return &all[bounded_modulo(index, n)];                     \
	}
#define STEPPER_CACHE STEPPER_WORKSPACE

UNWIND_INLINE bool unwind_read(struct unwind_memory *memory, __u64 address, __u64 *ret)
{
	uint64_t word = 0;
	bool is_read = copied_stack_read(&((struct scratch *)memory)->stack, address, &word);
	*ret = word;
	return is_read;
}

/* A step has no unwind tables. */
UNWIND_INLINE const union unwind_cell *unwind_cell(const void *cells, __u32 index)
{
	return NULL;
}

SHARED_INLINE bool stepper_put(struct scratch *s, __u64 word, __u32 n_following)
{
	if (s->n_words + n_following >= G_N_ELEMENTS(s->words)) {
		s->stepping.is_full = true;
		return false;
	}
	s->words[s->n_words++] = word;
	return true;
}

SHARED_INLINE const struct mapping_entry *stepper_find_mapping(struct scratch *s, __u64 address)
{
	return scratch_find_mapping(s, address);
}
