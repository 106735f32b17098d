/* The roster lists the processes of a target whose calls are being counted, and tracks which of
 * them are ready for probes.
 *
 * A program that copies its code, as Node does to get huge pages, copies any breakpoint with it,
 * and dies when it hits the copied breakpoint. Programs do this as they start. Also, a child that
 * is about to call exec would take its probes into the new program. So a process gets no probes
 * until it has settled: it has been known for CALL_SETTLING_NS, and it has been seen asleep or has
 * used that much CPU time.
 *
 * All times are passed in as arguments; the roster reads no clock. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/clock.h"
#include "bpf/shared/call_records.h"

#define CALL_SETTLING_NS (250 * NSEC_PER_MSEC)

/* One program in one process. After an exec, or if the thread that has the probes exits, the
 * process gets a new entry with a new serial. */
struct call_process {
	struct call_task task; /* As it was last listed. */
	uint64_t serial;       /* Unique: serials are never reused. */
	uint64_t first_ns, first_cpu_ns;
	bool is_settled;

	/* The remaining fields belong to the caller, and start as zeros. */
	uint64_t examined_pages; /* task.n_code_pages when its mappings were last read. */
	uint64_t probed;         /* A bit for each probe that it has. */
	bool has_gap;            /* It runs a function that it has no probe for. */
};

struct call_roster {
	GHashTable *by_pid; /* struct call_process */
	uint64_t n_serials;
};

void call_roster_init(struct call_roster *r);
void call_roster_clear(struct call_roster *r);

/* Updates the roster from the result of call_counter_list(). Processes that do not belong to the
 * target are dropped. */
void call_roster_update(struct call_roster *r, const GArray *tasks, uint64_t now_ns);
struct call_process *call_roster_find(const struct call_roster *r, uint32_t pid);
