/* The daemon's struct scratch: what a runtime's step works on when it unwinds a copied stack. It
 * has the members that bpf/runtime/stepper.h names. */
#pragma once

#include "bpf/shared/control.h"
#include "track/copied_stack.h"

struct scratch {
	struct {
		struct unwind_state state;
	} copy;
	struct runtime_entry runtime;
	struct stepping stepping;

	struct copied_stack stack;
	const struct mapping_entry *mappings; /* The process's code, sorted. */
	size_t n_mappings;
	/* What the steps have added, as in a sample from BPF. */
	uint32_t n_words;
	uint64_t words[2 * UNWIND_MAX_FRAMES];
};

static inline const struct mapping_entry *scratch_find_mapping(const struct scratch *s,
							       uint64_t address)
{
	size_t low = 0, high = s->n_mappings;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (address < s->mappings[middle].start)
			high = middle;
		else if (address >= s->mappings[middle].end)
			low = middle + 1;
		else
			return &s->mappings[middle];
	}
	return NULL;
}
