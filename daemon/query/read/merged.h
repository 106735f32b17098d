/* What ClickHouse has added up, as profd-fleet hands it over. Its stacks are put in the form of a
 * pack's tables, so the loader names, filters and shapes them like any others. */
#pragma once

#include "store/fleet/fleet_rows.h"
#include "store/symbols/symbols.h"

/* Slots of one host, and of one step if time is split. */
struct merged_slots {
	const char *host;
	struct slot_summary summary; /* Their sum. */
	int64_t end_wall_ns;
	uint64_t n_slots, n_active, n_missed;
};

struct merged_thread {
	const char *host, *name, *process_name;
	uint32_t pid, tid;
};

/* Samples that are alike. */
struct merged_samples {
	struct slot_sample like; /* Its weight is their sum, times their hosts' weights. */
	uint32_t slots;          /* Of their step and host, as far as those are told apart. */
	uint64_t n_samples, n_unbroken;
};

/* A thread had this stack, or one with the same namesakes, in slots that start between those times.
 */
struct merged_sighting {
	uint32_t node, thread;
	int64_t first_ns, last_ns;
};

/* The baseline, or the range. */
struct merged_part {
	const char *scope;          /* The hosts and labels, or "". */
	int64_t since_ns, until_ns; /* As in struct range. */
	GArray *slots;              /* Host by host. At least one. */
	GArray *samples;
	GPtrArray *notes;
};

/* What a symbol file said of a native frame. */
struct merged_site {
	uint32_t frame; /* In the tables. */
	struct symbols_info object;
	bool has_symbol_file;
	uint64_t address, function_address;
	size_t first_call, n_calls; /* Among `calls`. */
};

struct merged {
	const char *target;
	bool lacks_shard;     /* It did not answer. */
	bool is_unreplicated; /* Another replica may have slots that this answer lacks. */
	bool lacks_names;     /* A stack or a frame was not found, and has a stand-in. */
	uint64_t step_ns;     /* 0 unless time is split. */
	struct slot_tables *tables;
	GArray *sites, *calls; /* struct merged_site, struct symbols_frame */
	GArray *threads;       /* In place of the tables' own. */
	GArray *sightings;
	struct merged_part parts[2];
	size_t n_parts;
	GStringChunk *strings;
};

bool merged_is_in(int fd);
/* -EBADMSG if it is damaged. */
int merged_read(int fd, struct merged **ret);
void merged_free(struct merged *m);
DEFINE_AUTO_FREE(merged)
