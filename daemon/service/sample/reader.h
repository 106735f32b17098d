/* The head of a sample's way. It reads the kernel's two streams, BPF's ring and perf's side band,
 * in the order of time. For each sample it asks the targets' intakes which slots want it, and hands
 * it to the resolver. It sleeps through a slot unless BPF meets code that it does not know.
 *
 * Only this file drains the ring, and nothing that it calls may ask for another drain. */
#pragma once

#include "kernel/host/cpus.h"
#include "service/sample/resolver.h"
#include "service/slot/intake.h"

struct reader;

/* `intakes` has a place for each target's number, and is borrowed. */
int reader_open(const struct daemon_parts *parts, struct program *program,
		struct intake *const *intakes, struct reader **ret);
/* The symbol saver still has objects of ours, so it is freed first. */
void reader_free(struct reader *r);
DEFINE_AUTO_FREE(reader)

struct resolver *reader_resolver(struct reader *r);

/* Follows the processes on those CPUs, from scratch; with NULL, stops doing so. */
int reader_follow(struct reader *r, const struct cpus *cpus);
/* Takes in all that has happened so far. */
void reader_drain(struct reader *r);

/* These two are for a sample that has not come through the ring, and follow a drain. The first
 * calls back, perhaps at once, when the process's files have been looked at. */
void reader_prepare(struct reader *r, const struct sample_record *record, uint64_t pc,
		    resolver_prepared_fn *done, void *context);
void reader_add(struct reader *r, const struct ring_sample *sample);
