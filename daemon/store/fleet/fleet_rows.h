/* The data that profd-query and profd-fleet exchange. profd-query reads history and writes reports
 * but has no network access; profd-fleet has the network and reads no symbol files.
 *
 * The two programs are always of the same version, so the framing defined here may change. Only the
 * rows themselves are a stored format: they are ClickHouse's RowBinary encoding of the tables in
 * docs/fleet.md. */
#pragma once

#include <stddef.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "store/slot/slot.h"

/* ClickHouse sorts slots by block of time and then by host, so that a query for a range of time or
 * for one host reads little. */
#define FLEET_BLOCK_S 300
#define FLEET_DAY_S 86400

/* Describes one of the columns that hold a slot's summary. All of them are UInt64. */
struct fleet_summary_column {
	const char *name;
	/* The offset of the column's field in struct slot_summary. */
	size_t offset;
	/* The SQL function that aggregates the column, or NULL if slots that differ in this column
	 * are kept apart. */
	const char *merger;
	/* The column holds the slot's counter of the same name, and `offset` is unused. */
	bool is_counter;
	/* The table `shares` has the column too, with the part that belongs to one instance. */
	bool is_shared;
};

/* The list ends with an entry whose name is NULL. */
extern const struct fleet_summary_column fleet_summary_columns[];

/* The released tables have a frame kind and a column for this one language. A frame of any other
 * language is stored as JIT code, with the language as its package. */
#define FLEET_1_LANGUAGE "python"

enum fleet_object_flag {
	FLEET_HAS_SYMTAB = 1,
	FLEET_HAS_LINES = 2,
	FLEET_NO_SYMBOL_FILE = 4,
	FLEET_LACKS_SPLIT_UNITS = 8,
};

/* Pushing. The view FLEET_ROWS_VIEW writes a series of records. Each is one byte for the table, two
 * u64 keys, and the row as a length-prefixed string. A stack and its frames come before the slot
 * that refers to them. */
#define FLEET_ROWS_VIEW "fleet-rows"

/* These numbers must not change. After an upgrade, a pusher that is still running starts the new
 * profd-query, and passes over the records of tables that it does not know. */
enum fleet_table {
	FLEET_FRAMES = 0, /* The two keys are the frame's id and its day. */
	FLEET_STACKS = 1, /* The keys are the stack's id and its day. */
	/* The keys are the slot's number and start time. The row lacks the table's last two
	 * columns. */
	FLEET_SLOTS = 2,
	FLEET_EXTRAS = 3, /* Keyed like FLEET_SLOTS. A slot without extras has no row. */
	/* Keyed like FLEET_SLOTS. The row lacks the last column, `labels`. */
	FLEET_SHARES = 4,
	N_FLEET_TABLES,
};

/* A row of `extras` is sent with the names of its columns, so the table can gain more. */
#define FLEET_EXTRAS_COLUMNS                                                                     \
	"service, block, host, start_ns, slot, value_labels, value_names, value_units, "         \
	"value_is_level, value_amounts, event_labels, event_kinds, event_details, event_times, " \
	"event_pids, thread_ids, thread_labels"

/* Likewise for `shares`. */
#define FLEET_SHARES_COLUMNS                                                                 \
	"service, block, host, start_ns, slot, target, instance, duration_ns, host_weight, " \
	"period_ns, wait_period_ns, cpu_ns, runnable_ns, blocked_ns, samples, truncated, "   \
	"is_whole, value_names, value_amounts, thread_ids, thread_pids, thread_tids, "       \
	"thread_names, thread_processes, cpu_stacks, cpu_threads, cpu_counts, cpu_times, "   \
	"wait_stacks, wait_threads, wait_counts, wait_times, wait_wakers, labels"

/* Among a share's values, this and the kind of an event name the count of such events. */
#define FLEET_EVENT_PREFIX "event:"

/* Reading. profd-fleet hands ClickHouse's sums to profd-query as a "merge": this magic, followed by
 * sections. Each section is a tag byte and a length-prefixed string. */
#define FLEET_MERGE_MAGIC "PROFDMRG"

#define FLEET_UNREPLICATED_TEXT                                                                  \
	"The cluster has replicas, but the tables are not replicated, so each replica may lack " \
	"slots. To fix that, see \"Replicas\" in the manual's page on the fleet."

enum fleet_section {
	/* JSON: {target, splits, step_s, partial, unreplicated} */
	MERGE_HEADER,
	/* Rows of the frame table from the column `frame` on, and of the stack table from `stack`
	 * on. */
	MERGE_FRAMES,
	MERGE_STACKS,
	/* Starts the baseline or the range. JSON: {scope, since_ns, until_ns} */
	MERGE_PART,
	/* Each row has the host, the host's id, the step, the summary's columns, the first start,
	 * the last end, the numbers of slots, active slots and missed slots, and the notes. */
	MERGE_SUMMARIES,
	/* Each row has a thread's id, host, pid, tid, name and process name. */
	MERGE_THREADS,
	/* Says which threads ran the stacks in which a function has a namesake (see
	 * fleet/read/namesake_stacks.h). Each row is four u64: stack, thread, first and last
	 * start. */
	MERGE_SIGHTINGS,
	/* Each row is all u64: the stack, its samples, its weighted time, and a column for each
	 * split. */
	MERGE_CPU,
	MERGE_WAITS,
	/* Each row has a thread's id and its labels. It follows MERGE_THREADS. */
	MERGE_THREAD_LABELS,
	/* What a service adds to the summaries, which come before. Each row is all u64: the host's
	 * id, the step, and the summary's columns that have no merger or are shared. */
	MERGE_SHARES,
	/* The rows of these two have the fields of struct merged_value and struct merged_service
	 * (query/read/merged.h), but the step comes after the host. They are in order of steps. */
	MERGE_VALUES,
	MERGE_SERVICES,
};

/* The keys by which the samples of one stack are grouped, in the order of their columns. */
enum fleet_split {
	SPLITS_STEP = 1 << 0,
	SPLITS_HOST = 1 << 1,
	SPLITS_THREAD = 1 << 2,
	SPLITS_WAKER = 1 << 3, /* Only in MERGE_WAITS. */
	/* Only in MERGE_WAITS. This column is not a key, but counts the waits that fill their
	 * slot. */
	SPLITS_UNBROKEN = 1 << 4,
};

static inline void row_put_bytes(GByteArray *row, const void *data, size_t size)
{
	buffer_varint(row, size);
	buffer_bytes(row, data, size);
}

static inline void row_put_string(GByteArray *row, const char *string)
{
	row_put_bytes(row, string, strlen(string));
}

/* Reads a length-prefixed string, and returns a cursor over its bytes without copying them. */
static inline struct cursor row_bytes(struct cursor *c)
{
	if (!c->at) { /* An empty array has no data pointer. */
		cursor_fail(c);
		return *c;
	}
	uint64_t size = cursor_varint(c);
	const void *bytes = cursor_bytes(c, size);
	return cursor_make(bytes, bytes ? size : 0);
}

/* Reads a length-prefixed string and returns a copy, which the caller g_free()s. */
static inline char *row_string(struct cursor *c)
{
	struct cursor bytes = row_bytes(c);
	return g_strndup((const char *)bytes.at, cursor_left(&bytes)) ?: g_strdup("");
}
