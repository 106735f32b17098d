/* The merged model: the slots of a range, named and filtered. Every view and export reads this.
 *
 *   sample -> stack -> frame -> function -> object
 *
 * Entries refer to each other by index. Every string is printable UTF-8, is "" where unknown, and
 * lives as long as the profile; escaping it for HTML or another syntax is the export's job.
 *
 * Time is in nanoseconds and already multiplied by the host's weight, so that slots of different
 * frequencies and hosts add up. Counts of samples are as recorded. The tables may hold entries
 * that no sample uses, because of filters: their total is 0. */
#pragma once

#include "query/reply/request.h"
#include "store/slot/slot.h"

#define PROFILE_NONE UINT32_MAX

/* One build of a program or library. */
struct object {
	const char *path;
	const char *name; /* The path's last part. */
	const char *build_id;
	const char *package;
	uint32_t build; /* The first object with the same code and symbols, as from another host. */
	int symbols_error; /* Why its symbol file is of no use, or 0. */
	bool has_symtab, has_lines;
	int64_t built_ns;   /* Or 0. */
	uint64_t n_self;    /* Samples whose innermost frame is in it. */
	uint64_t n_unnamed; /* Samples with a frame in it that has no name. */
	uint64_t n_cut;     /* Samples whose stack could not be followed out of it. */
};

enum function_kind {
	FUNCTION_NATIVE,
	FUNCTION_KERNEL,
	FUNCTION_JIT,
	FUNCTION_LANGUAGE, /* Of a language that this build knows. Any other counts as JIT code. */
	FUNCTION_MARKER,   /* Not code: "[truncated]", or the thread that --by adds. */
};

/* Time in a thing itself, and with all that it calls. Recursion counts once a sample. */
struct cost {
	uint64_t self_ns, total_ns;
	uint64_t n_self, n_total;
};

static inline void cost_add(struct cost *sum, const struct cost *part)
{
	sum->self_ns += part->self_ns;
	sum->total_ns += part->total_ns;
	sum->n_self += part->n_self;
	sum->n_total += part->n_total;
}

/* For sorting, heaviest first: by self time, and then by total time. */
static inline int cost_compare(const struct cost *a, const struct cost *b)
{
	if (a->self_ns != b->self_ns)
		return a->self_ns > b->self_ns ? -1 : 1;
	return (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns);
}

/* Of the slots in which a function was counted. Neither counts nor times are weighted by host. */
struct function_calls {
	uint64_t n_calls, duration_ns;
	uint64_t self_ns, total_ns;         /* Without inlined copies and the probes. */
	uint64_t last_counted, last_sample; /* Among the counted slots and their samples, from 1. */
	uint32_t frame;                     /* At its entry. */
	bool is_also_inlined;
};

/* Of the slots in which calls were counted. */
struct call_totals {
	uint64_t n_slots, first_slot, last_slot, duration_ns;
	uint64_t n_own_hits, n_other_hits;
	uint64_t n_samples, time_ns, probes_ns;
};

/* Two functions of one name are two entries. One function in two builds is one entry, which has
 * the file, line and object of the newer (see lineage.h). */
struct function {
	const char *name;    /* Demangled; "[libz.so.1+0x4a10]" if it has none. */
	const char *label;   /* For display: the name, with "_[k]" after a kernel function's. */
	const char *mangled; /* The symbol, less any clone suffix; else the name. */
	const char *file;    /* For a kernel function, its module. */
	const char *key;     /* The same in every version of it, or NULL. Not for display. */
	uint64_t address;    /* Of its entry, or 0. */
	uint32_t first_line;
	uint32_t object; /* PROFILE_NONE unless it is native. */
	enum function_kind kind;
	const struct language *language; /* Only with FUNCTION_LANGUAGE. */
	bool unnamed;
	bool is_pruned; /* Its total in the stacks falls short of `cost`. Also set for the marker.
			 */
	struct cost cost;
	struct function_calls calls;
};

static inline bool function_is_counted(const struct function *f)
{
	return f->calls.last_counted != 0;
}

static inline bool function_marks_pruning(const struct function *f)
{
	return f->is_pruned && f->kind == FUNCTION_MARKER;
}

/* A place in a function: the executing instruction, or a call. */
struct frame {
	uint64_t address;  /* As the ELF file counts; 0 unless it is native. */
	uint64_t offset;   /* The same place, as an offset in the file. */
	uint64_t checksum; /* Of `file` when it was compiled, or 0. */
	const char *file;  /* Of `line`, which need not be the function's own file. */
	uint32_t line;
	uint32_t function;
	uint32_t object; /* The build that the address is in, or PROFILE_NONE. */
	bool inlined;    /* Into the frame before it in a stack, which has the same address. */
};

/* A stack is its innermost frame and the stack of that frame's caller. Stack 0 is empty and has no
 * samples; a parent precedes its children. Equal stacks are one entry. */
struct stack {
	uint32_t parent;
	uint32_t frame;
	struct cost cost;
};

/* A frame, and that of its caller or PROFILE_NONE. */
struct frame_call {
	uint32_t caller, frame;
};

/* What calls are added up by. */
enum grain {
	GRAIN_FUNCTION,
	GRAIN_NAME_AND_PLACE, /* Functions that a reader cannot tell apart. */
	GRAIN_LINE,
	GRAIN_CALL,      /* The function, and the caller's. */
	GRAIN_CALL_SITE, /* The function, and the caller's line. */
	N_GRAINS,
};

/* Calls that are alike at some grain. */
struct call_group {
	struct frame_call call; /* One of them. */
	struct cost cost;
	uint64_t counted_for; /* For the loader: the last sample that had one. */
};

/* A thread that was renamed, or that executed another program, is an entry for each name. */
struct thread {
	const char *host, *name, *process_name;
	uint32_t pid, tid;
	bool recorded; /* False if it ran, but the target does not record it. */
	uint64_t time_ns, n_samples;
	uint64_t all_running_ns, all_waiting_ns; /* Whatever the measure and the filters. */
};

enum thread_state {
	THREAD_RUNNING,
	THREAD_RUNNABLE,
	THREAD_BLOCKED,
	N_THREAD_STATES,
};

/* The waits of one thread that had the same stack, reason and waker. */
struct wait {
	const char *reason; /* One of WAIT_REASON_*, or a newer profd's. */
	const char *waker_name;
	uint32_t waker_tid;    /* 0 if no thread ended them, or they went on into the next slot. */
	bool is_waker_unknown; /* They ended while wake-ups were not followed. */
	enum thread_state state;
	uint32_t stack, thread;
	uint64_t time_ns, n_samples;
	uint64_t n_unbroken; /* Samples that fill their slot. */
	uint32_t last_slot;
	/* The last run of slots that a single wait filled: where it ends, and its length. */
	uint32_t unbroken_end;
	uint64_t unbroken_ns;
};

struct profile_slot {
	struct slot_summary summary; /* As stored: neither filtered nor weighted. */
	const char *host;
	uint64_t time_ns, n_samples; /* Of its samples in this profile. */
	size_t first_sample;         /* They lie together, in order of time. */
	size_t first_hit, first_wait_hit;
	/* Of the samples that pass the filter, whatever the measure. */
	uint64_t state_ns[N_THREAD_STATES];
	uint32_t source; /* Its place among the query's sources. */
};

struct sample {
	uint64_t time_ns; /* From the start of its slot. */
	uint64_t weight_ns;
	uint32_t slot, thread, stack;
	uint32_t wait; /* PROFILE_NONE for CPU time. */
};

/* A sample in a quarter of the memory, for views of a long range that go slot by slot. */
struct hit {
	uint32_t stack;
	float weight_ns;
};

struct wait_hit {
	uint32_t wait;
	float weight_ns;
};

static inline uint64_t hit_weight_ns(const struct hit *hit)
{
	return (uint64_t)MIN(hit->weight_ns, 0x1p63F);
}

struct profile {
	const char *target; /* Several are joined by "+". */
	enum measure measure;
	/* From ClickHouse, else NULL: "fleet (region=eu)". Slots then have no numbers. */
	const char *fleet_scope;
	bool is_partial; /* A shard did not answer, or a replica may lack slots. */

	GArray *objects, *functions, *frames, *stacks, *threads; /* Use the accessors below. */
	GArray *slots;         /* Source by source, in order of their numbers. */
	GArray *samples;       /* Empty without LOAD_SAMPLES. */
	GArray *sample_counts; /* From ClickHouse, else empty: a uint64_t for each of those. */
	GArray *hits;          /* Empty without LOAD_HITS. */
	/* Those that are measured; with LOAD_HITS, all. Of both ranges, if there is a baseline. */
	GArray *waits;
	GArray *wait_hits; /* Empty without LOAD_HITS. */
	/* Empty unless the stacks were too varied to keep whole (see pruner.h). Then the struct
	 * call_group of each grain, as the whole stacks had them. */
	GArray *whole_costs[N_GRAINS];
	GPtrArray *hosts; /* Strings. */
	GPtrArray *notes; /* Strings: what the slots have to tell, each once. */

	/* Of the samples that pass the filter. */
	uint64_t time_ns, n_samples;
	uint64_t period_ns;            /* The shortest. Never 0. */
	uint64_t n_ends[N_STACK_ENDS]; /* By how their stacks ended. */
	uint64_t n_unnamed;            /* Those with a frame that has no name. */
	uint64_t n_unnamed_leaf;       /* Those whose innermost frame has none. */
	uint64_t n_pruned;             /* Those whose stack lacks some of its calls. */
	bool lacks_call_lines;         /* The pruner took the line off some frame. */

	/* Of the slots. */
	uint64_t first_slot, last_slot;
	int64_t start_wall_ns, end_wall_ns;
	/* Their summaries added up, with cpu_ns weighted and self_rss_bytes the largest. Of no use
	 * here: number, start_wall_ns, period_ns, n_threads_seen and host_weight. */
	struct slot_summary sum;
	uint64_t n_slots_with_waits, n_slots_without_waits; /* The latter were active. */
	struct call_totals calls;

	/* For `diff`, else NULL: the range to compare with. Its objects, functions, frames, stacks
	 * and threads are this profile's, index for index, with the costs of that range. */
	struct profile *baseline;
	struct line_origins *line_origins; /* NULL where no source text is shown. */

	GStringChunk *strings;
};

#define PROFILE_ACCESSOR(name, type, array)                                    \
	static inline struct type *name(const struct profile *p, size_t index) \
	{                                                                      \
		return &g_array_index(p->array, struct type, index);           \
	}
PROFILE_ACCESSOR(profile_object, object, objects)
PROFILE_ACCESSOR(profile_function, function, functions)
PROFILE_ACCESSOR(profile_frame, frame, frames)
PROFILE_ACCESSOR(profile_stack, stack, stacks)
PROFILE_ACCESSOR(profile_thread, thread, threads)
PROFILE_ACCESSOR(profile_slot, profile_slot, slots)
PROFILE_ACCESSOR(profile_sample, sample, samples)
PROFILE_ACCESSOR(profile_hit, hit, hits)
PROFILE_ACCESSOR(profile_wait, wait, waits)
PROFILE_ACCESSOR(profile_wait_hit, wait_hit, wait_hits)

/* Past the last slot, the end of the hits. */
static inline size_t profile_first_wait_hit(const struct profile *p, size_t slot)
{
	return slot < p->slots->len ? profile_slot(p, slot)->first_wait_hit : p->wait_hits->len;
}

static inline struct function *profile_frame_function(const struct profile *p, uint32_t frame)
{
	return profile_function(p, profile_frame(p, frame)->function);
}

struct profile *profile_new(void);
void profile_free(struct profile *p);
DEFINE_AUTO_FREE(profile)

/* A printable, bounded copy that the profile owns. Equal strings get the same pointer. */
const char *profile_string(struct profile *p, const char *bytes);

/* "slots 10-20", or its fleet_scope. The caller g_free()s it. */
char *profile_range_text(const struct profile *p);

/* Time as folded stacks count it: in shortest periods for CPU time, else in microseconds. */
uint64_t profile_count(const struct profile *p, uint64_t time_ns);
/* The same for one of many parts that must add up to the whole. *sum_ns is the time of the parts
 * before it, and grows. Rounded one by one, samples of 1.5 periods would all count as 2. */
uint64_t profile_count_part(const struct profile *p, uint64_t time_ns, uint64_t *sum_ns);
/* Its share of the whole profile, from 0 to 100. */
double profile_percent(const struct profile *p, uint64_t time_ns);
/* The samples whose stack did not reach its root. */
uint64_t profile_n_cut(const struct profile *p);

/* A short name for a place in a function: "server.c:120", or else its object, "kernel" or "". The
 * caller g_free()s it. */
char *profile_place(const struct profile *p, const struct function *f, const char *file,
		    uint32_t line);

/* Sets `frames`, an array of uint32_t, to the stack's frames, outermost first. */
void profile_stack_frames(const struct profile *p, uint32_t stack, GArray *frames);

/* Adds up costs by any key, such as a line or a call. keys[s] is the key of stack s, that is of its
 * innermost frame: below n_keys, or PROFILE_NONE. A key that recurs within a sample's stack counts
 * once. Returns n_keys costs, which the caller g_free()s. */
struct cost *profile_tally(const struct profile *p, const uint32_t keys[], size_t n_keys);

static inline bool profile_is_pruned(const struct profile *p)
{
	return p->whole_costs[0]->len > 0;
}

/* The same for keys that depend on no more of a call than the grain does, and exact also where the
 * stacks are pruned. keys[i] is the key of profile_call(p, grain, i), for each i from 1 that is
 * below profile_n_calls(). */
uint32_t profile_n_calls(const struct profile *p, enum grain grain);
struct frame_call profile_call(const struct profile *p, enum grain grain, uint32_t index);
struct cost *profile_tally_calls(const struct profile *p, enum grain grain, const uint32_t keys[],
				 size_t n_keys);

/* The cost of each function, from the stacks' self times. The caller g_free()s them. */
struct cost *profile_tally_functions(const struct profile *p);

/* For the loader: forgets all but the objects, functions and frames, and what those counted. */
void profile_start_over(struct profile *p);
/* For the loader: moves all that has been counted so far into p->baseline. */
void profile_make_baseline(struct profile *p);
/* For the loader: works out the costs of stacks and functions from the stacks' own. */
void profile_add_up(struct profile *p);
