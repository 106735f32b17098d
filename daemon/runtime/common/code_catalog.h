/* Keeps the pieces of code and the stacks that the runtimes' walkers have described, and finds them
 * by their ids. The catalog is an epoch cache (base/epoch_cache.h), so its entries are dropped a
 * whole epoch at a time. */
#pragma once

#include "base/cleanup.h"
#include "runtime/runtime.h"

/* A stack that a runtime keeps beside the native one. It holds references to its code, so it stays
 * usable after its epoch has ended, for a sample that is still in the backlog. */
struct runtime_stack {
	uint32_t n_frames, unclaimed_bytes;
	struct runtime_stack_frame {
		struct runtime_code *code; /* NULL for a shim, and for code that was not read. */
		int32_t place;
		uint32_t flags; /* enum runtime_frame_flags */
	} frames[];             /* Leaf first. */
};

/* A sample's struct runtime_ref, with the stack in place of its id. */
struct runtime_sample {
	struct runtime_stack *stack; /* NULL if there are no frames. */
	int32_t place;
	enum runtime_end end;
};

/* All three accept NULL. */
void runtime_stack_ref(struct runtime_stack *s);
void runtime_stack_unref(struct runtime_stack *s);
/* Returns the bytes that the stack and its code take, except for what an earlier call has already
 * returned. That lets the holders of references count shared memory only once. */
size_t runtime_stack_claim_bytes(struct runtime_stack *s);

struct code_catalog;

/* `epoch` points to the shared variable from which BPF reads the epoch. */
struct code_catalog *code_catalog_new(size_t budget_bytes, __u64 *epoch);
void code_catalog_free(struct code_catalog *c);
DEFINE_AUTO_FREE(code_catalog)

/* Adds a struct runtime_code_record or runtime_stack_record, with what follows it. If records
 * arrive faster than the epoch may change, the excess is dropped, and the samples that need it
 * count as unread. */
void code_catalog_add(struct code_catalog *c, const void *record, size_t size);

/* The results of these two functions are valid until the catalog next changes. */
struct runtime_sample code_catalog_find_stack(const struct code_catalog *c,
					      const struct runtime_ref *ref);
const struct runtime_code *code_catalog_find_code(const struct code_catalog *c, uint64_t id);

/* Returns a reference to a piece of that runtime's code, or NULL if there is none with that id. */
struct runtime_code *code_catalog_hold(const struct code_catalog *c, const struct runtime *runtime,
				       uint64_t id);
/* Accepts NULL. */
void runtime_code_unref(struct runtime_code *code);

/* Ends the epoch if it is due. To be called when all records sent before drained_ns have been
 * added. */
void code_catalog_tidy(struct code_catalog *c, uint64_t drained_ns);
