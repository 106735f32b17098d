/* Fills a profile's table of threads, and decides once for each thread what the filter does with
 * its samples. */
#pragma once

#include "query/load/loader.h"

/* The filter's decisions about a thread, which are made once per thread. */
struct thread_choice {
	bool passes;
	uint32_t root;    /* The frame that --by puts outermost, or PROFILE_NONE. */
	uint32_t process; /* The index of its process in the sightings. */
	uint32_t group;   /* Threads with the same labels and target have the same number. */
	uint16_t role;    /* What language_thread_role() makes of its name. */
};

struct thread_table {
	const struct loader_plan *plan;
	struct intern keys; /* One for each of the profile's threads. */
	GArray *choices;    /* struct thread_choice, likewise. */
	struct intern groups;
};

/* The plan is borrowed. */
void thread_table_init(struct thread_table *table, const struct loader_plan *plan);
void thread_table_clear(struct thread_table *table);

/* Returns the index of the profile's thread, which is added if it is new. */
uint32_t thread_table_find(struct thread_table *table, const struct merged_thread *raw,
			   const char *labels, const char *target);

static inline struct thread_choice thread_table_choice(const struct thread_table *table,
						       uint32_t thread)
{
	return g_array_index(table->choices, struct thread_choice, thread);
}
