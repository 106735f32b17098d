/* What profd-query and profd-fleet hand each other. The first reads history and writes reports but
 * has no network; the second has only that. Both are of one version, so only the rows themselves
 * are a stored format: they are ClickHouse's RowBinary, of the tables in docs/fleet.md. */
#pragma once

#include <stddef.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "store/slot/slot.h"

/* Slots are sorted by blocks of time and then by host, so that a query for either reads little. */
#define FLEET_BLOCK_S 300
#define FLEET_DAY_S 86400

/* The columns that a slot's summary has, all UInt64. */
struct fleet_summary_column {
	const char *name;
	size_t offset;
	const char *merger; /* An SQL function; NULL if slots that differ in it are not merged. */
	bool is_counter; /* It holds the slot's counter of the same name, and `offset` is void. */
};

/* Ends with one that has no name. */
extern const struct fleet_summary_column fleet_summary_columns[];

/* The first tables knew a single language, and have a kind of frame and a column just for it. A
 * frame of any other language is stored as JIT code, with the language as its package. */
#define FLEET_1_LANGUAGE "python"

enum fleet_object_flag {
	FLEET_HAS_SYMTAB = 1,
	FLEET_HAS_LINES = 2,
	FLEET_NO_SYMBOL_FILE = 4,
};

/* For sending. The view FLEET_ROWS_VIEW writes records of: the table as a byte; two u64; a row as
 * a string. A stack and its frames come before the slot that has it. */
#define FLEET_ROWS_VIEW "fleet-rows"

enum fleet_table {
	FLEET_FRAMES, /* The two numbers are its id and its day. */
	FLEET_STACKS, /* Likewise. */
	FLEET_EXTRAS, /* As the next. Only a slot that has any has a row. */
	FLEET_SLOTS,  /* Its number and its start. The row lacks the last two columns. */
	N_FLEET_TABLES,
};

/* A row of `extras` is sent with the names of its columns, so the table can gain more. */
#define FLEET_EXTRAS_COLUMNS                                                                     \
	"service, block, host, start_ns, slot, value_labels, value_names, value_units, "         \
	"value_is_level, value_amounts, event_labels, event_kinds, event_details, event_times, " \
	"event_pids, thread_ids, thread_labels"

/* For reading. A merge is this magic, and then sections of: a tag byte; a string. */
#define FLEET_MERGE_MAGIC "PROFDMRG"

#define FLEET_UNREPLICATED_TEXT                                                                  \
	"The cluster has replicas, but the tables are not replicated, so each replica may lack " \
	"slots. To mend that, see \"Replicas\" in the manual's page on the fleet."

enum fleet_section {
	/* JSON: {target, splits, step_s, partial, unreplicated} */
	MERGE_HEADER,
	/* The table's columns from `frame` on, and from `stack` on. */
	MERGE_FRAMES,
	MERGE_STACKS,
	/* Starts the baseline or the range. JSON: {scope, since_ns, until_ns} */
	MERGE_PART,
	/* Host, its id, step, the summary's columns, first start, last end, slots, active slots,
	 * slots missed, notes. */
	MERGE_SUMMARIES,
	/* Id, host, pid, tid, name, process. */
	MERGE_THREADS,
	/* Who ran the stacks that have namesakes. All u64: stack, thread, first and last start. */
	MERGE_SIGHTINGS,
	/* All u64: stack, samples, weighted time, and then a column for each split. */
	MERGE_CPU,
	MERGE_WAITS,
};

/* What samples of one stack are told apart by, in the order of the columns. */
enum fleet_split {
	SPLITS_STEP = 1 << 0,
	SPLITS_HOST = 1 << 1,
	SPLITS_THREAD = 1 << 2,
	SPLITS_WAKER = 1 << 3,    /* Only in MERGE_WAITS. */
	SPLITS_UNBROKEN = 1 << 4, /* Likewise. No key, but a count of waits that fill their slot. */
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

/* A string, in place. */
static inline struct cursor row_bytes(struct cursor *c)
{
	if (!c->at) { /* Of an empty array. */
		cursor_fail(c);
		return *c;
	}
	uint64_t size = cursor_varint(c);
	const void *bytes = cursor_bytes(c, size);
	return cursor_make(bytes, bytes ? size : 0);
}

/* The caller g_free()s it. */
static inline char *row_string(struct cursor *c)
{
	struct cursor bytes = row_bytes(c);
	return g_strndup((const char *)bytes.at, cursor_left(&bytes)) ?: g_strdup("");
}
