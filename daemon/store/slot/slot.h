/* A slot is the profile of one target over one short interval, usually a second. This is its form
 * in memory, which the daemon builds and store/pack/pack.h encodes and decodes.
 *
 * Samples refer to tables by index. While a slot is recorded it has its own tables; when a pack is
 * read, all its slots share one set. Strings are raw bytes, as the profiled program gave them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/intern.h"
#include "base/sample_kind.h"
#include "store/slot/slot_owner.h"
#include "store/slot/slot_values.h"

/* The values of these enums are stored on disk. Add new ones at the end, and never renumber. */

enum frame_kind {
	FRAME_NATIVE, /* An offset in an object's file, named by its symbol file when it is read. */
	FRAME_KERNEL, /* Has a name, and in `file` its module if it has one. */
	FRAME_JIT,    /* Has a name, and a file and line if the runtime gave them. */
	/* A frame from a runtime's stack walker. It has a language. Unless it could not be read, it
	 * also has a name, a file, a line and a first line. */
	FRAME_LANGUAGE,
	FRAME_UNNAMED, /* Code that nothing describes. `name` is a label, such as "[jit]". */
	/* A pseudo-frame that is the leaf of every off-CPU sample (SAMPLE_WAIT). `name` is the
	 * reason, one of WAIT_REASON_*. If a thread ended the wait, `file` is that thread's name
	 * and `line` its id. If it is not known whether one did, `file` is WAIT_WAKER_UNKNOWN and
	 * `line` is 0. */
	FRAME_WAIT,
	N_FRAME_KINDS,
};

enum frame_flag {
	FRAME_INLINED = 1,          /* The function was inlined into its caller. */
	FRAME_LINE_APPROXIMATE = 2, /* The runtime knows only a line nearby. */
};

/* Why a thread was off-CPU. All reasons but the first mean that it was blocked. A reader that does
 * not know a reason shows its text unchanged. */
#define WAIT_REASON_RUNNABLE "runnable"
#define WAIT_REASON_SLEEP "sleep"
#define WAIT_REASON_LOCK "lock"
#define WAIT_REASON_GIL "gil"
#define WAIT_REASON_DISK "disk"
#define WAIT_REASON_POLL "poll" /* The network, a pipe or a terminal. */
#define WAIT_REASON_PAGE_FAULT "page_fault"
#define WAIT_REASON_CHILD "child"
#define WAIT_REASON_OTHER "other"

#define WAIT_WAKER_UNKNOWN "?"

/* Why a stack ends where it does. Every reason from STACK_CUT_DEPTH on makes it truncated. */
enum stack_end {
	STACK_WHOLE,
	STACK_KERNEL_ONLY,    /* Whole: a kernel thread, or a process in mid-exec or mid-exit. */
	STACK_CUT_DEPTH,      /* More frames than the walker takes. */
	STACK_CUT_NO_RULE,    /* Neither a rule nor the instructions explain a frame. */
	STACK_CUT_UNREADABLE, /* Stack memory that is swapped out, or beyond the copy. */
	STACK_CUT_UNMAPPED,   /* An address in no known code, or in code that was just replaced. */
	STACK_CUT_NO_TABLE,   /* A file that was gone or damaged, or whose table had no room. */
	STACK_CUT_FP,         /* `unwind: fp`, and the chain of frame pointers broke. */
	STACK_CUT_MEMORY,     /* The slot had reached its memory budget. */
	N_STACK_ENDS,
};

/* The reasons why samples that were due are missing from a slot. */
enum loss {
	LOSS_RING_FULL, /* The ring buffer was not drained in time, or a wait's end was missed. */
	LOSS_MEMORY,    /* The slot had reached its memory budget. */
	LOSS_WRITE_FAILED, /* Samples of earlier slots that could not be written. */
	N_LOSSES,
};

/* Identifies one version of one file on one host, and names its symbol file. */
struct object_id {
	uint8_t bytes[16];
};

/* The hash and equality functions for a GHashTable keyed by id. An id is already a digest, so its
 * first bytes serve as the hash. */
guint object_id_hash(gconstpointer id);
gboolean object_id_equal(gconstpointer a, gconstpointer b);

struct slot_object {
	struct object_id id;
	uint32_t path; /* A string: where the process saw the file, or "[vdso]". */
	uint32_t zero;
};

/* One frame of a stack. Fields that its kind does not use are 0. */
struct slot_frame {
	/* The offset in the object's file. For a caller it is the return address minus one, which
	 * lies inside the call instruction, so readers look it up without adjusting it. */
	uint64_t offset;
	uint16_t kind;
	uint16_t flags; /* enum frame_flag */
	uint32_t object;
	uint32_t name, file; /* Indexes into the string table. */
	uint32_t line, first_line;
	uint32_t language; /* A string: the name in runtime/language.h. */
	/* A string that distinguishes frames of the same name: a method's signature, or a wait's
	 * peer. */
	uint32_t detail;
};

/* Stacks are stored as a tree of nodes, and a stack is identified by the node of its leaf. Node 0
 * is the empty stack, and a parent always precedes its children. */
struct slot_node {
	uint32_t parent;
	uint32_t frame;
};

struct slot_thread {
	uint32_t pid, tid;
	uint32_t name, process_name; /* Indexes into the string table. */
	uint32_t labels; /* A string of labels (see labels.h), such as the thread's service. */
	uint32_t zero;
};

/* The tables that samples refer to. `objects` holds struct slot_object, `frames` struct slot_frame,
 * and so on. Read them through the accessors below. */
struct slot_tables {
	GPtrArray *strings; /* String 0 is "". */
	GHashTable *string_indexes;
	size_t string_bytes;
	struct intern objects, frames, nodes, threads;
	GArray *owners; /* A struct slot_owner for each thread. It may be shorter than `threads`. */
};

struct slot_sample {
	uint64_t time_ns; /* Since the slot's start. It is stored in units of SLOT_TIME_UNIT_NS. */
	uint64_t weight_ns; /* The time that the sample stands for. For CPU samples, the period. */
	uint32_t node;
	uint32_t thread;
	/* If this entry is a sum of samples, their number minus one. The weight is their total. */
	uint32_t n_more;
	uint8_t kind; /* enum sample_kind */
	uint8_t end;  /* enum stack_end */
};
#define SLOT_TIME_UNIT_NS 100000

/* Returns how many samples this one stands for. */
static inline uint64_t slot_sample_count(const struct slot_sample *sample)
{
	return 1 + (uint64_t)sample->n_more;
}

/* A slot's totals, which are all that a timeline needs. Time that is neither active nor paused was
 * spent waiting for the target to have a process. */
struct slot_summary {
	uint64_t number;
	int64_t start_wall_ns; /* By the wall clock, so it jumps when the clock is set. */
	uint64_t duration_ns;
	uint64_t active_ns;
	uint64_t paused_ns;
	uint64_t cpu_ns; /* The target's CPU time while active, as the kernel accounts it. */
	uint64_t period_ns;
	uint64_t n_samples; /* The number of CPU samples. */
	uint64_t n_truncated;
	uint64_t n_lost[N_LOSSES];
	uint64_t n_filtered;       /* Samples of threads that the target does not record. */
	uint64_t n_threads_seen;   /* Threads that were sampled, recorded or not. */
	uint64_t n_tables_evicted; /* Unwind tables evicted, in the whole daemon. */
	/* perf's records of mappings and tasks that were lost, in the whole daemon. */
	uint64_t n_side_band_lost;
	uint64_t host_weight;
	uint64_t self_cpu_ns; /* What profd and its helpers used during the slot. */
	uint64_t self_rss_bytes;
	/* 0 unless off-CPU time was recorded. Waits shorter than this are sampled. */
	uint64_t wait_period_ns;
	uint64_t runnable_ns, blocked_ns; /* The total weights of the waits, over all threads. */
	/* If this is a sum of slots, how many slots after `number` it includes. */
	uint64_t n_more_slots;
	/* Samples lost for reasons that only the version which wrote the slot knows. */
	uint64_t n_lost_other;
	/* Differs between slots of a target that were recorded with different selectors. */
	uint64_t selector;
};

/* Returns the number of hosts that the slot stands for. A stored 0 means 1. */
static inline uint64_t slot_summary_weight(const struct slot_summary *s)
{
	return MAX(s->host_weight, 1);
}

enum call_flag {
	/* The function also has inlined copies, whose calls are not counted. */
	CALLS_ALSO_INLINED = 1,
};

/* How often one function, or one clone of it, was called during the slot. */
struct slot_calls {
	uint64_t n_calls;
	uint32_t node;  /* A stack of one frame, at the function's entry. */
	uint32_t flags; /* enum call_flag */
};

struct slot {
	struct slot_summary summary;
	/* The wall clock minus CLOCK_BOOTTIME when the slot began. The history uses it to date the
	 * slot; it is not stored in a pack. */
	int64_t clock_offset_ns;
	GArray *samples; /* struct slot_sample, in any order. */
	/* String indexes (uint32_t) of sentences that every report on this slot shows, such as a
	 * warning about a missing flag. */
	GArray *notes;
	/* Thread indexes (uint32_t) of the threads that were sampled but that the target does not
	 * record. */
	GArray *filtered_threads;

	bool counts_calls;   /* Call-counting probes were in place for the whole slot. */
	uint64_t n_own_hits; /* How often the target hit those probes. */
	/* How often other processes hit them. */
	uint64_t n_other_hits;
	GArray *calls; /* struct slot_calls */

	/* The slot's named values and events, or NULL if it has none. */
	struct slot_values *values;
};

struct slot_tables *slot_tables_new(void);
void slot_tables_free(struct slot_tables *t);
DEFINE_AUTO_FREE(slot_tables)
size_t slot_tables_bytes(const struct slot_tables *t);

/* Each returns the index of the entry, which is added unless an equal one is there. */
uint32_t slot_add_string(struct slot_tables *t, const char *string);
uint32_t slot_add_object(struct slot_tables *t, const struct object_id *id, const char *path);
uint32_t slot_add_frame(struct slot_tables *t, const struct slot_frame *frame);
uint32_t slot_add_node(struct slot_tables *t, uint32_t parent, uint32_t frame);
uint32_t slot_add_thread(struct slot_tables *t, const struct slot_thread *thread);

static inline const char *slot_string(const struct slot_tables *t, uint32_t index)
{
	return t->strings->pdata[index];
}

static inline const struct slot_object *slot_object(const struct slot_tables *t, uint32_t index)
{
	return (const struct slot_object *)t->objects.items + index;
}

static inline const struct slot_frame *slot_frame(const struct slot_tables *t, uint32_t index)
{
	return (const struct slot_frame *)t->frames.items + index;
}

static inline const struct slot_node *slot_node(const struct slot_tables *t, uint32_t index)
{
	return (const struct slot_node *)t->nodes.items + index;
}

static inline const struct slot_thread *slot_thread(const struct slot_tables *t, uint32_t index)
{
	return (const struct slot_thread *)t->threads.items + index;
}

static inline bool stack_end_is_cut(enum stack_end end)
{
	return end >= STACK_CUT_DEPTH;
}

struct slot *slot_new(void);
void slot_free(struct slot *s);
DEFINE_AUTO_FREE(slot)

/* Appends the sample and counts it in the summary. */
void slot_add_sample(struct slot *s, const struct slot_sample *sample);
/* Adds the note unless the slot has it. */
void slot_add_note(struct slot *s, struct slot_tables *t, const char *note);
uint64_t slot_summary_lost(const struct slot_summary *s);
/* Adds the times and counts of `s` to the sum, which keeps the larger self_rss_bytes and
 * n_threads_seen. Its number, start, periods, weight and n_more_slots stay as they are. */
void slot_summary_add(struct slot_summary *sum, const struct slot_summary *s);

static inline int64_t slot_summary_end_ns(const struct slot_summary *s)
{
	return (int64_t)((uint64_t)s->start_wall_ns + s->duration_ns);
}
