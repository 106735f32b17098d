/* Joins the two streams, BPF's samples and perf's side band, and puts each sample into the drafts
 * of its targets. It sleeps through a slot unless BPF meets code that it does not know. */
#pragma once

#include "kernel/host/cpus.h"
#include "kernel/ring.h"
#include "service/disk/symbol_saver.h"
#include "service/slot/draft.h"

struct resolver_parts {
	sd_event *event;
	struct program *program;
	struct helpers *helpers;
	struct symbol_saver *symbol_saver;
	uint64_t memory_limit_bytes;

	/* Appends a struct portion for each of the target's drafts that wants some of the sample.
	 */
	void (*add_portions)(void *context, unsigned target_id, const struct sample_record *record,
			     GArray *portions);
	void (*on_member)(void *context, const struct member_record *record);
	void *context;
};

struct resolver_totals {
	uint64_t n_tables_evicted, n_side_band_lost, bpf_bytes;
	uint64_t n_mappings_dropped, n_jit_names_missed, n_members_refused, n_bpf_table_full;
};

struct resolver;

int resolver_open(const struct resolver_parts *parts, struct resolver **ret);
/* The symbol saver still has objects of ours, so it is freed first. */
void resolver_free(struct resolver *r);
DEFINE_AUTO_FREE(resolver)

/* Follows the processes on those CPUs, from scratch; with NULL, stops doing so. */
int resolver_follow(struct resolver *r, const struct cpus *cpus);
/* Takes in all that has happened so far. */
void resolver_drain(struct resolver *r);
/* For a sample that has not come through the ring. Each of the two has just followed a drain. The
 * first calls back, perhaps at once, when the process's files have been looked at. */
void resolver_prepare(struct resolver *r, const struct sample_record *record, uint64_t pc,
		      void (*done)(void *context, struct process *process), void *context);
void resolver_add(struct resolver *r, const struct ring_sample *sample);
void resolver_add_description(struct resolver *r, const void *record, size_t size);
/* Records the samples that are waiting, as well as it can. */
void resolver_flush(struct resolver *r);
/* The target's number is free again, or its symbol files are gone. */
void resolver_forget_target(struct resolver *r, unsigned target_id);
/* One of the target's symbol files is about to go. */
void resolver_forget_symbols(struct resolver *r, unsigned target_id, const struct object_id *id);

/* The table of track/object.h. */
GHashTable *resolver_objects(struct resolver *r);
uint64_t resolver_memory_limit(const struct resolver *r);
struct resolver_totals resolver_totals(const struct resolver *r);
