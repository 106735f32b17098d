/* Reads BPF's ring, and hands on each sample with its stacks spelled out. */
#pragma once

#include "kernel/stack_map.h"

/* Valid during the callback. */
struct ring_sample {
	const struct sample_record *record;
	struct stack kernel, user;
	const struct stack_copy *copy; /* NULL if there is none. Its pages follow it. */
	size_t copy_size;              /* With the pages. */
};

struct ring_handlers {
	void (*sample)(void *context, const struct ring_sample *sample);
	void (*member)(void *context, const struct member_record *record);
	/* A runtime's description of some code, or of a stack. */
	void (*runtime)(void *context, const void *record, size_t size);
};

struct ring;

int ring_open(struct program *program, size_t stack_budget_bytes,
	      const struct ring_handlers *handlers, void *context, struct ring **ret);
void ring_free(struct ring *r);
DEFINE_AUTO_FREE(ring)

/* Becomes readable, for an edge-triggered poll, when BPF wants the ring read. */
int ring_fd(const struct ring *r);

/* Delivers all that was sent before now_ns, which has passed, and perhaps a sample more. */
void ring_drain(struct ring *r, uint64_t now_ns);
