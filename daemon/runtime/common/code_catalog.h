/* The code objects and stacks that BPF has described, by their ids. BPF remembers what it has sent,
 * so nothing can be dropped singly: when the catalog is full, a new epoch changes all ids, and the
 * old entries go once no sample can refer to them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "bpf/runtime/python/python_records.h"

struct python_code {
	uint64_t id;
	char *name, *file; /* UTF-8, but for bytes of a path that are not. */
	uint32_t first_line;
	int32_t first_traceable;
	GArray *lines; /* For python_lines_find(). */
	size_t unclaimed_bytes;
};

struct python_stack {
	uint32_t n_frames, unclaimed_bytes;
	struct python_call {
		struct python_code *code; /* NULL for a shim, and for code that was not read. */
		int32_t instruction;
		uint32_t flags; /* enum python_frame_flags */
	} frames[];             /* Leaf first. */
};

/* The Python part of a sample. */
struct python_sample {
	struct python_stack *stack; /* NULL if there are no frames. */
	int32_t instruction;
	enum python_end end;
};

/* Both accept NULL. */
void python_stack_ref(struct python_stack *s);
void python_stack_unref(struct python_stack *s);
/* A reference can keep the stack and its code beyond their epoch. Returns the memory of those that
 * no earlier call has returned, for the holder to count. It accepts NULL. */
size_t python_stack_claim_bytes(struct python_stack *s);

struct python_catalog;

struct python_catalog *python_catalog_new(size_t budget_bytes);
void python_catalog_free(struct python_catalog *c);
DEFINE_AUTO_FREE(python_catalog)

/* Takes a struct python_code_record or python_stack_record, with what follows it. */
void python_catalog_add(struct python_catalog *c, const void *record, size_t size);
/* The stack is borrowed until the catalog next changes. */
struct python_sample python_catalog_find(const struct python_catalog *c,
					 const struct python_ref *ref);

/* To be called when all that was sent before now_ns has been added. Returns true if the caller is
 * to begin a new epoch. */
bool python_catalog_tidy(struct python_catalog *c, uint64_t now_ns);
