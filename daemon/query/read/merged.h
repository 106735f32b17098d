/* Parses the sums that ClickHouse computed for a fleet, which profd-fleet hands over in the format
 * of store/fleet/fleet_rows.h. The stacks are put in the form of a pack's tables, so that the
 * loader can name and filter them like any others. */
#pragma once

#include "store/fleet/fleet_rows.h"
#include "store/symbols/symbols.h"

/* The sum of slots of one host and, if the range is split into time steps, of one step. */
struct merged_slots {
	const char *host;
	struct slot_summary summary; /* Their sum. */
	int64_t end_wall_ns;
	uint64_t n_slots, n_active, n_missed;
};

struct merged_thread {
	const char *host, *name, *process_name;
	uint32_t pid, tid;
	const char *labels; /* NULL unless the query needs them. */
};

/* A vital, or the count of a kind of event, of one instance in one step. */
struct merged_value {
	uint64_t step;
	const char *host, *labels; /* The labels are "" for a target's own values. */
	const char *name;
	uint64_t host_weight, sum, last, largest;
};

/* What one target has of one instance in one step. */
struct merged_service {
	uint64_t step;
	const char *host, *labels, *target;
	uint64_t host_weight, wait_period_ns;
	uint64_t cpu_ns, runnable_ns, blocked_ns, n_samples;
	uint64_t active_ns; /* For how long in the range the host recorded the service. */
};

/* The sum of samples that have the same stack, and agree in whatever else the query splits by. */
struct merged_samples {
	/* Its weight is the sum of their weights, each multiplied by its host's weight. */
	struct slot_sample like;
	/* The index in the part's `slots` for their step and host, as far as the query splits by
	 * those. */
	uint32_t slots;
	uint64_t n_samples, n_unbroken;
};

/* Says that a thread had this stack, or one with the same namesakes, in slots that start between
 * these times. See query/names/sightings.h. */
struct merged_sighting {
	uint32_t node, thread;
	int64_t first_ns, last_ns;
};

/* The baseline, or the range. */
struct merged_part {
	const char *scope;          /* The hosts and labels, or "". */
	int64_t since_ns, until_ns; /* As in struct range. */
	GArray *slots;              /* struct merged_slots, grouped by host. At least one. */
	GArray *samples;
	GPtrArray *notes;
	/* struct merged_value and struct merged_service, each in order of steps. Only `timeline`
	 * and `services` have any. */
	GArray *values, *services;
};

/* The symbols of a native frame, as the host that sent it looked them up. */
struct merged_site {
	uint32_t frame; /* An index into the tables' frames. */
	struct symbols_info object;
	bool has_symbol_file;
	uint64_t address, function_address;
	size_t first_call, n_calls; /* Its function and inlined calls, in `calls`. */
};

/* Equal names of hosts, and equal labels, have the same address. */
struct merged {
	const char *target;
	bool lacks_shard;     /* A shard did not answer. */
	bool is_unreplicated; /* Another replica may have slots that this answer lacks. */
	bool lacks_names;     /* A stack or a frame was not found, and has a placeholder. */
	bool has_shares;      /* Some of the slots are of targets that record other services too. */
	uint64_t step_ns;     /* 0 unless time is split. */
	struct slot_tables *tables;
	GArray *sites, *calls; /* struct merged_site, struct symbols_frame */
	GArray *threads;       /* struct merged_thread, instead of the tables' threads. */
	GArray *sightings;
	struct merged_part parts[2];
	size_t n_parts;
	GStringChunk *strings;
};

/* Whether the file holds a fleet's sums, judging by its magic. */
bool merged_is_in(int fd);
/* Returns -EBADMSG if the file is damaged. */
int merged_read(int fd, struct merged **ret);
void merged_free(struct merged *m);
DEFINE_AUTO_FREE(merged)
