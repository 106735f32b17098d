/* The daemon's end of the stack maps: turns a stack_ref into frames, and keeps the maps from
 * filling up without ever reusing an id that may still be in the ring. */
#pragma once

#include "bpf/shared/records.h"
#include "kernel/program.h"

/* Leaf first. Each caller is an address inside its call instruction. */
struct stack {
	const uint64_t *frames;
	uint32_t n_frames;
};

struct stack_map;

struct stack_map *stack_map_new(struct program *program, size_t budget_bytes);
void stack_map_free(struct stack_map *m);

/* `frames` holds ref->n_inline frames. `by_kernel` says that the kernel walked the stack, so that
 * its callers are return addresses. The result is valid until the next call with the same
 * `scratch`, which has room for UNWIND_MAX_FRAMES. -ENOENT: the maps do not have it. */
int stack_map_resolve(struct stack_map *m, const struct stack_ref *ref, const uint64_t *frames,
		      bool by_kernel, uint64_t *scratch, struct stack *ret);

/* To be called when the ring has been emptied of all that was sent before now_ns. */
void stack_map_tidy(struct stack_map *m, uint64_t now_ns);
