/* Turns a sample's addresses into frames, and adds them to the drafts that want the sample.
 *
 * It keeps a table of the host's processes and their mappings for that. Where it lacks something,
 * such as an unwind table or a look at a new process, it has that fetched on a worker thread, and
 * the sample waits in the backlog. It is handed every sample and event, and reads no stream itself.
 */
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

/* `on_news` is called when a worker thread has finished. Its result may have been overtaken by an
 * exec, so it is applied only by the next resolver_settle(), which the owner should now bring
 * about. */
int resolver_open(const struct daemon_parts *parts, struct program *program, done_fn *on_news,
		  void *context, struct resolver **ret);
void resolver_free(struct resolver *r);
DEFINE_AUTO_FREE(resolver)

/* Events and samples come in the order of their times. */
void resolver_take_event(struct resolver *r, const struct side_event *event);
void resolver_add(struct resolver *r, const struct ring_sample *sample,
		  const struct portion *portions, uint32_t n_portions);
/* Takes a record of bpf/shared/runtime_records.h. */
void resolver_add_description(struct resolver *r, const void *record, size_t size);
/* Says that all up to that time has been handed over. Applies what the worker threads have found,
 * records the samples that were waiting for that, and tells BPF what it has been lacking. */
void resolver_settle(struct resolver *r, uint64_t drained_ns);

typedef void resolver_prepared_fn(void *context, struct process *process);
/* Calls back, perhaps at once, when the files of the record's process have been looked at. */
void resolver_prepare(struct resolver *r, const struct sample_record *record, uint64_t pc,
		      resolver_prepared_fn *done, void *context);

/* Whether no sample is waiting. */
bool resolver_is_idle(const struct resolver *r);
/* Records the samples that are waiting, as well as it can. */
void resolver_flush(struct resolver *r);

/* For when the side band has had a gap, or has ended. */
void resolver_forget_processes(struct resolver *r);
/* Gives back the memory of the files that no process maps. */
void resolver_drop_tables(struct resolver *r);
/* A target has lost that symbol file, or with NULL all of them, and has to save it again. */
void resolver_forget_symbols(struct resolver *r, unsigned target_id, const struct object_id *id);

/* The table of track/object.h. */
GHashTable *resolver_objects(struct resolver *r);
struct resolver_totals resolver_totals(const struct resolver *r);
