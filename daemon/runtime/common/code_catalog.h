/* The code and the stacks that the runtimes' walkers have described, by their ids. */
#pragma once

#include "base/cleanup.h"
#include "runtime/runtime.h"

/* A stack that a runtime keeps beside the native one. It holds references to its code, so it can
 * outlive the catalog's epoch while a sample waits. */
struct runtime_stack {
	uint32_t n_frames, unclaimed_bytes;
	struct runtime_stack_frame {
		struct runtime_code *code; /* NULL for a shim, and for code that was not read. */
		int32_t place;
		uint32_t flags; /* enum runtime_frame_flags */
	} frames[];             /* Leaf first. */
};

/* A sample's struct runtime_ref, looked up. */
struct runtime_sample {
	struct runtime_stack *stack; /* NULL if there are no frames. */
	int32_t place;
	enum runtime_end end;
};

/* All three accept NULL. */
void runtime_stack_ref(struct runtime_stack *s);
void runtime_stack_unref(struct runtime_stack *s);
/* Returns the memory of the stack and of its code, but for what an earlier call has returned.
 * Whoever holds a reference counts that. */
size_t runtime_stack_claim_bytes(struct runtime_stack *s);

struct code_catalog;

/* `epoch` is where BPF reads the epoch. */
struct code_catalog *code_catalog_new(size_t budget_bytes, __u64 *epoch);
void code_catalog_free(struct code_catalog *c);
DEFINE_AUTO_FREE(code_catalog)

/* Takes a struct runtime_code_record or runtime_stack_record, with what follows it. What comes
 * faster than epochs can change is left out, and its samples count as unread. */
void code_catalog_add(struct code_catalog *c, const void *record, size_t size);

/* What these two return is borrowed until the catalog next changes. */
struct runtime_sample code_catalog_find_stack(const struct code_catalog *c,
					      const struct runtime_ref *ref);
const struct runtime_code *code_catalog_find_code(const struct code_catalog *c, uint64_t id);

/* To be called when all that was sent before drained_ns has been added. */
void code_catalog_tidy(struct code_catalog *c, uint64_t drained_ns);
