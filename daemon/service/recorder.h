/* Joins the two streams, BPF's samples and perf's side band, and puts each sample into the drafts
 * of its targets. It sleeps through a slot unless BPF meets code that it does not know. */
#pragma once

#include "kernel/cpus.h"
#include "kernel/program.h"
#include "service/draft.h"
#include "service/namer.h"

struct recorder_parts {
	sd_event *event;
	struct program *program;
	struct helpers *helpers;
	struct namer *namer;
	uint64_t memory_limit_bytes;

	/* The draft that takes the target's sample, or NULL. */
	struct draft *(*draft_for)(void *context, unsigned target_id,
				   const struct sample_record *record);
	void (*on_member)(void *context, const struct member_record *record);
	void *context;
};

struct recorder_totals {
	uint64_t n_tables_evicted, n_side_band_lost, bpf_bytes;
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
/* Records the samples that are waiting, as well as it can. */
void recorder_flush(struct recorder *r);
/* The target's number is free again, or its symbol files are gone. */
void recorder_forget_target(struct recorder *r, unsigned target_id);

struct recorder_totals recorder_totals(const struct recorder *r);
