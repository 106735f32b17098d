/* The names of one process's JIT code, by address. Later code replaces earlier code at the same
 * address. An entry that has a time takes effect only when a lookup reaches that time, so a sample
 * gets the name of the code that was there when it was taken.
 *
 * A map holds everything that the runtime has listed, for as long as that fits. When the maps
 * together exceed their budget, the largest evicts names, first those of code that was never
 * sampled. From then on that map is "partial": it is a cache of the runtime's file, and the file is
 * searched for the sampled addresses that the map lacks. Refusing new names instead would let one
 * process use up everyone's memory with code that never runs. */
#pragma once

#include "runtime/perf_map/jit_news.h"
#include "runtime/runtime.h"

struct jit_code {
	uint64_t start, end;
	struct runtime_function function;
};

/* The memory budget that all maps share. */
struct jit_budget {
	size_t used_bytes, max_bytes;
	size_t max_news_bytes; /* So much more may be in transit to them, as struct jit_news. */
	GQueue maps;
	unsigned n_partial, n_inherited; /* Inherited maps count as partial too. */
	int64_t next_inherited_search_ns;
	uint64_t n_missed; /* Samples that were recorded while a map lacked one of their names. */
};

/* Lowers the budget by so many bytes, and evicts the names that no longer fit. */
void jit_budget_lower(struct jit_budget *budget, size_t bytes);

struct jit_map;

struct jit_map *jit_map_new(struct jit_budget *budget);
/* Returns a map for the code that a process has inherited. It is partial from the start. */
struct jit_map *jit_map_new_inherited(struct jit_budget *budget);
void jit_map_free(struct jit_map *m);

/* Returns an empty struct jit_news for the next reading of the file, with the addresses to search
 * for. `m` may be NULL. */
struct jit_news *jit_map_ask(struct jit_map *m, const struct jit_budget *budget);
/* Adds the result of a reading that began at time_ns. This may evict names from any map. */
void jit_map_add(struct jit_map *m, const struct jit_news *news, uint64_t time_ns);

/* Returns the code that was at the address at time_ns, or NULL. The time must not decrease from
 * call to call, except in a partial map, which ignores it. */
const struct jit_code *jit_map_find(struct jit_map *m, uint64_t address, uint64_t time_ns);

bool jit_map_is_partial(const struct jit_map *m);
/* Whether the map is an inherited one, and those have used up their CPU time for now. */
bool jit_map_is_in_debt(const struct jit_map *m);
/* Whether the runtime may have listed code at the address that the map does not have. */
bool jit_map_lacks(const struct jit_map *m, uint64_t address);
void jit_map_count_miss(struct jit_map *m);
/* Asks for a search of the file for an address that jit_map_find() did not find. Returns whether
 * the next reading will search. If searches have used up their CPU time, a later reading will. */
bool jit_map_want(struct jit_map *m, uint64_t address);
