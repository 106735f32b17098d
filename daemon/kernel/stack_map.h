/* The daemon's side of the stack maps (bpf/stack/stack_ids.h): turns a struct stack_ref into
 * frames, and keeps the maps from filling up.
 *
 * Deleting entries one by one would be unsafe, because a sample that is still in the ring may name
 * the id, and BPF would go on sending it. So our own map is an epoch cache (base/epoch_cache.h),
 * which changes all ids at once and keeps the old ones for a while. The kernel's map exists twice.
 * BPF fills one, and the other is emptied just before the two are swapped, by which time every
 * sample that names it has been read. */
#pragma once

#include "bpf/shared/records.h"
#include "kernel/program.h"

/* A stack's frames, leaf first. The address of each caller is inside its call instruction. */
struct stack {
	const uint64_t *frames;
	uint32_t n_frames;
};

struct stack_map;

struct stack_map *stack_map_new(struct program *program, size_t budget_bytes);
void stack_map_free(struct stack_map *m);

/* Finds the frames that `ref` stands for. `frames` holds the ref->n_inline frames that came with
 * the sample. `by_kernel` says that the kernel walked the stack, so that its callers are return
 * addresses and need adjusting. The result points into `scratch`, which must have room for
 * the longest stack of its kind. Returns -ENOENT if the id is unknown. */
int stack_map_resolve(struct stack_map *m, const struct stack_ref *ref, const uint64_t *frames,
		      bool by_kernel, uint64_t *scratch, struct stack *ret);

/* Retires old stacks. To be called when everything sent before now_ns has been read from the
 * ring. */
void stack_map_tidy(struct stack_map *m, uint64_t now_ns);
