/* A JVM's memory that is made here: a block of bytes at a fixed address. */
#pragma once

#include <errno.h>
#include <string.h>

#include "runtime/hotspot/jvm/vm_structs.h"

#define MADE_START 0x10000
#define MADE_BYTES 0x8000

/* It begins with the exported variables, in the order of enum hotspot_export. */
struct made_jvm {
	union {
		uint8_t bytes[MADE_BYTES];
		uint64_t words[MADE_BYTES / 8];
	};
};

static inline ssize_t made_jvm_fetch(void *context, void *buffer, size_t size, uint64_t address)
{
	uint64_t offset = address - MADE_START;
	if (offset >= MADE_BYTES)
		return -EFAULT;
	size = MIN(size, MADE_BYTES - offset);
	memcpy(buffer, ((struct made_jvm *)context)->bytes + offset, size);
	return (ssize_t)size;
}

static inline struct jvm_memory made_jvm_memory(struct made_jvm *jvm)
{
	return (struct jvm_memory){made_jvm_fetch, jvm, 8192, .n_fetches_left = 256};
}

static inline struct vm_structs *made_jvm_read(struct jvm_memory *memory)
{
	struct hotspot_facts facts = {0};
	for (size_t e = 0; e < N_HOTSPOT_EXPORTS; e++)
		facts.exports[e] = 8 * e;
	return vm_structs_read(memory, &facts, MADE_START);
}
