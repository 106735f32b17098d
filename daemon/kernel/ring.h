/* Reads the BPF ring buffer and passes each record to a handler. A sample's stack ids are replaced
 * by their frames first. */
#pragma once

#include "bpf/shared/program_records.h"
#include "kernel/stack_map.h"

/* A sample with its frames. It is valid only during the callback. */
struct ring_sample {
	const struct sample_record *record;
	struct stack kernel, user;
	const struct stack_copy *copy; /* NULL if there is none. Its pages follow it. */
	size_t copy_size;              /* The size of the copy, including its pages. */
};

struct ring_handlers {
	void (*sample)(void *context, const struct ring_sample *sample);
	void (*member)(void *context, const struct member_record *record);
	void (*cgroup)(void *context, const struct cgroup_record *record);
	/* Receives a runtime's description of a piece of code or of a stack. */
	void (*runtime)(void *context, const void *record, size_t size);
	void (*program)(void *context, const struct program_record *record);
};

struct ring;

int ring_open(struct program *program, size_t stack_budget_bytes,
	      const struct ring_handlers *handlers, void *context, struct ring **ret);
void ring_free(struct ring *r);
DEFINE_AUTO_FREE(ring)

/* Returns a descriptor that becomes readable when BPF wants the ring read. Poll it
 * edge-triggered. */
int ring_fd(const struct ring *r);

/* Delivers every record that was sent before now_ns, and perhaps one later sample. now_ns must not
 * be in the future. */
void ring_drain(struct ring *r, uint64_t now_ns);
