/* The reader is where samples enter the daemon. It merges the kernel's two streams, the BPF ring
 * and perf's side band (the mmap, fork, exec and exit events), in time order. For each sample it
 * asks the targets' intakes which slots want it, and then hands it to the resolver. It normally
 * sleeps through a slot; BPF wakes it early on meeting unknown code, or when the ring is filling
 * up.
 *
 * Only this module drains the ring, and nothing that it calls may start another drain. */
#pragma once

#include "kernel/cpu/cpus.h"
#include "service/sample/resolver.h"
#include "service/slot/intake.h"

struct reader;

/* `intakes` is an array indexed by target number, and is borrowed. */
int reader_open(const struct daemon_parts *parts, struct program *program,
		struct intake *const *intakes, struct reader **ret);
/* Free the symbol saver first: it holds references to the resolver's objects. */
void reader_free(struct reader *r);
DEFINE_AUTO_FREE(reader)

struct resolver *reader_resolver(struct reader *r);
struct directory *reader_directory(struct reader *r);

typedef void reader_program_fn(void *context, const struct program_record *record);
/* Has `on_exec`, unless it is NULL, called during a drain for each exec in a target. */
void reader_watch_programs(struct reader *r, reader_program_fn *on_exec, void *context);

/* Opens the side band on `cpus`, and forgets all that was known of the processes. With NULL, closes
 * the side band as soon as no sample is waiting. */
int reader_follow(struct reader *r, const struct cpus *cpus);
/* Processes all samples and side-band events up to the present. */
void reader_drain(struct reader *r);

/* These two are for a sample that did not come through the ring, such as the stack of a waiting
 * thread. Drain the ring before calling either. reader_prepare() calls `done`, perhaps at once,
 * when the process's files have been inspected. */
void reader_prepare(struct reader *r, const struct sample_record *record, uint64_t pc,
		    resolver_prepared_fn *done, void *context);
void reader_add(struct reader *r, const struct ring_sample *sample);
