/* The names of one process's JIT code, by address. Later code takes the place of earlier code. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* What a runtime said of one piece of code. */
struct jit_entry {
	uint64_t start, end;
	uint64_t time_ns; /* When it was put there; 0 if the runtime does not say. */
	char *name;       /* NULL: the code that was at moved_from. */
	uint64_t moved_from;
};

/* An array of them that frees their names. */
GArray *jit_entries_new(void);

/* The strings are GRefStrings. */
struct jit_code {
	uint64_t start, end;
	char *name, *file;
	uint32_t first_line;
};

/* The memory that all maps together may take. */
struct jit_budget {
	size_t used_bytes, max_bytes;
};

struct jit_map;

struct jit_map *jit_map_new(struct jit_budget *budget);
void jit_map_free(struct jit_map *m);

/* Takes the names out of `entries`, which are in the runtime's order. */
void jit_map_add(struct jit_map *m, GArray *entries);
/* The code at the address at that time, or NULL. Times do not go back from call to call. */
const struct jit_code *jit_map_find(struct jit_map *m, uint64_t address, uint64_t time_ns);
/* Whether names were dropped for want of memory. */
bool jit_map_overflowed(const struct jit_map *m);
