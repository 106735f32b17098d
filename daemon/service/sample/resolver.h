/* Joins the two streams, BPF's samples and perf's side band, and puts each sample into the drafts
 * of its targets. It sleeps through a slot unless BPF meets code that it does not know. */
#pragma once

#include "kernel/host/cpus.h"
#include "kernel/ring.h"
#include "service/disk/symbol_saver.h"
#include "service/slot/draft.h"

struct recorder_parts {
	sd_event *event;
	struct program *program;
	struct helpers *helpers;
	struct namer *namer;
	uint64_t memory_limit_bytes;

	/* Appends a struct taker for each of the target's drafts that wants some of the sample. */
	void (*add_takers)(void *context, unsigned target_id, const struct sample_record *record,
			   GArray *takers);
	void (*on_member)(void *context, const struct member_record *record);
	void *context;
};

struct recorder_totals {
	uint64_t n_tables_evicted, n_side_band_lost, bpf_bytes;
	uint64_t n_mappings_dropped, n_jit_names_missed, n_members_refused, n_bpf_table_full;
};

struct recorder;

int recorder_open(const struct recorder_parts *parts, struct recorder **ret);
/* The namer still has objects of ours, so it is freed first. */
void recorder_free(struct recorder *r);
DEFINE_AUTO_FREE(recorder)

/* Follows the processes on those CPUs, from scratch; with NULL, stops doing so. */
int recorder_follow(struct recorder *r, const struct cpus *cpus);
/* Takes in all that has happened so far. */
void recorder_drain(struct recorder *r);
/* For a sample that has not come through the ring. Each of the two has just followed a drain. The
 * first calls back, perhaps at once, when the process's files have been looked at. */
void recorder_prepare(struct recorder *r, const struct sample_record *record, uint64_t pc,
		      void (*done)(void *context, struct process *process), void *context);
void recorder_add(struct recorder *r, const struct ring_sample *sample);
void recorder_add_python(struct recorder *r, const void *record, size_t size);
/* Records the samples that are waiting, as well as it can. */
void recorder_flush(struct recorder *r);
/* The target's number is free again, or its symbol files are gone. */
void recorder_forget_target(struct recorder *r, unsigned target_id);
/* One of the target's symbol files is about to go. */
void recorder_forget_symbols(struct recorder *r, unsigned target_id, const struct object_id *id);

/* The table of track/object.h. */
GHashTable *recorder_objects(struct recorder *r);
uint64_t recorder_memory_limit(const struct recorder *r);
struct recorder_totals recorder_totals(const struct recorder *r);
