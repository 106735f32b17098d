/* Works out what the walker must know of a JVM, from its vmStructs and from its memory. */
#pragma once

#include "bpf/runtime/hotspot/hotspot_records.h"
#include "runtime/hotspot/jvm/vm_structs.h"

#define JVM_OLDEST_VERSION 8
#define JVM_NEWEST_VERSION 25

enum jvm_state {
	JVM_READY,
	/* It may still be starting. If `why` is set, that is what is wrong if it is not. */
	JVM_UNREADY,
	JVM_UNSUPPORTED,
};

struct jvm_layout {
	enum jvm_state state;
	char why[160]; /* A note for the user, or "". */
	struct hotspot_process process;
	uint64_t thread_count; /* The address of its number of threads, or 0. */
};

/* Returns whether the JVM is known not to have started. This takes one read, and the tables take
 * thousands. A program may load the library and never start it. */
bool jvm_layout_is_early(struct jvm_memory *m, uint64_t thread_count);
void jvm_layout_find(const struct vm_structs *v, struct jvm_memory *m, struct jvm_layout *ret);
