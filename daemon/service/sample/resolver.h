/* The resolver turns a sample's addresses into frames, and adds the stack to the drafts that want
 * the sample.
 *
 * For this it keeps a table of the host's processes and their mappings. When it lacks something,
 * such as an unwind table or an inspection of a new process, a worker thread fetches that while the
 * sample waits in the backlog. The resolver reads no stream itself: the reader hands it every
 * sample and event. */
#pragma once

#include "kernel/ring.h"
#include "kernel/timer/side_band.h"
#include "service/loop/parts.h"
#include "service/slot/draft.h"

struct resolver_totals {
	uint64_t n_tables_evicted, n_side_band_lost, bpf_bytes;
	uint64_t n_mappings_dropped, n_jit_names_missed, n_members_refused, n_bpf_table_full;
};

struct resolver;

/* `on_news` is called when a worker thread has finished a job. The process may have called exec in
 * the meantime, so the result is not applied until the next resolver_settle(), when the side band
 * is up to date. The owner should respond by draining and calling that. */
int resolver_open(const struct daemon_parts *parts, struct program *program, done_fn *on_news,
		  void *context, struct resolver **ret);
void resolver_free(struct resolver *r);
DEFINE_AUTO_FREE(resolver)

/* Events and samples must be passed in time order. */
void resolver_take_event(struct resolver *r, const struct side_event *event);
void resolver_add(struct resolver *r, const struct ring_sample *sample,
		  const struct portion *portions, uint32_t n_portions);
/* Takes a record in which a runtime's walker describes code or a stack
 * (bpf/shared/runtime_records.h). */
void resolver_add_description(struct resolver *r, const void *record, size_t size);
/* Tells the resolver that all samples and events up to `drained_ns` have been passed in. It applies
 * the worker threads' results, records the samples that were waiting for them, and publishes the
 * mappings that BPF lacks. */
void resolver_settle(struct resolver *r, uint64_t drained_ns);

typedef void resolver_prepared_fn(void *context, struct process *process);
/* Calls `done`, perhaps at once, when the files of the record's process have been inspected. */
void resolver_prepare(struct resolver *r, const struct sample_record *record, uint64_t pc,
		      resolver_prepared_fn *done, void *context);

/* Whether no sample is waiting. */
bool resolver_is_idle(const struct resolver *r);
/* Records all waiting samples now, even if their stacks are incomplete. */
void resolver_flush(struct resolver *r);

/* Empties the process table. Call it when the side band has had a gap or has been closed, since the
 * table may then be out of date. */
void resolver_forget_processes(struct resolver *r);
/* Frees the objects that no process maps, with their unwind tables. */
void resolver_drop_tables(struct resolver *r);
/* Notes that the target's symbol file for object `id` was removed, or with NULL all its symbol
 * files. Each is saved again when it is next needed. */
void resolver_forget_symbols(struct resolver *r, unsigned target_id, const struct object_id *id);

/* Returns the table of objects (track/object.h). */
GHashTable *resolver_objects(struct resolver *r);
struct resolver_totals resolver_totals(const struct resolver *r);
