/* Reads a JVM's memory on a worker thread. Each read of the process is a request to a helper, so
 * this fetches whole blocks and keeps them. What it returns is therefore as old as the first read
 * nearby, until jvm_memory_forget(). The number of fetches is bounded. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define JVM_MAX_STRING_BYTES 128

struct jvm_memory {
	/* Like pread(). The count is short at the first page that cannot be read. */
	ssize_t (*fetch)(void *context, void *buffer, size_t size, uint64_t address);
	void *context;
	size_t block_bytes; /* A power of two, and at least a page. */
	unsigned n_fetches_left;
	bool has_failed; /* A read has failed since the caller last cleared this. */
	GHashTable *blocks;
};

/* Drops the blocks that are kept. Call this before the struct goes away. */
void jvm_memory_forget(struct jvm_memory *m);

/* Each yields zeros, or "", for what cannot be read. */
bool jvm_memory_read(struct jvm_memory *m, uint64_t address, void *to, size_t size);
/* Reads an unsigned integer of `size` bytes, from 1 to 8. */
uint64_t jvm_memory_uint(struct jvm_memory *m, uint64_t address, size_t size);
/* Reads as much of a C string as fits. */
void jvm_memory_string(struct jvm_memory *m, uint64_t address,
		       char ret[static JVM_MAX_STRING_BYTES]);

static inline uint64_t jvm_memory_word(struct jvm_memory *m, uint64_t address)
{
	return jvm_memory_uint(m, address, sizeof(uint64_t));
}
