/* The names of one process's JIT code, by address. Later code takes the place of earlier code.
 *
 * A map holds all that the runtime has listed, for as long as that fits. When the maps together
 * outgrow their budget, the largest drops names, first those of code that never ran. From then on
 * it is partial: a cache of the runtime's file, which is searched for the addresses that samples
 * have and the map lacks. Refusing new names instead would let one process use up the room of all,
 * with code that never runs. */
#pragma once

#include "runtime/perf_map/jit_news.h"
#include "runtime/runtime.h"

struct jit_code {
	uint64_t start, end;
	struct runtime_function function;
};

/* What all maps share. A third as much again may be on its way to them, as struct jit_news. */
struct jit_budget {
	size_t used_bytes, max_bytes;
	GQueue maps;
	unsigned n_partial;
	uint64_t n_missed; /* Samples that were recorded while a map lacked one of their names. */
};

struct jit_map;

struct jit_map *jit_map_new(struct jit_budget *budget);
void jit_map_free(struct jit_map *m);

/* Empty news for the next reading, with the addresses to search for. `m` may be NULL. */
struct jit_news *jit_map_ask(struct jit_map *m, const struct jit_budget *budget);
/* Takes in a reading that began at that time. Any map may lose codes by it. */
void jit_map_add(struct jit_map *m, const struct jit_news *news, uint64_t time_ns);

/* The code at the address at that time, or NULL. Times do not go back from call to call, unless the
 * map is partial, when they are not used. */
const struct jit_code *jit_map_find(struct jit_map *m, uint64_t address, uint64_t time_ns);

bool jit_map_is_partial(const struct jit_map *m);
/* Whether the runtime may have listed code at the address that the map does not have. */
bool jit_map_lacks(const struct jit_map *m, uint64_t address);
void jit_map_count_miss(struct jit_map *m);
/* For an address that was not found. Returns whether the next reading will search for more. If
 * searches have used up their CPU time, a later one will. */
bool jit_map_want(struct jit_map *m, uint64_t address);
