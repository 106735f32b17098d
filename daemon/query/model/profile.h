/* A profile holds the slots of a range, added up, named and filtered. Every view and export reads
 * it.
 *
 *   sample -> stack -> frame -> function -> object
 *
 * Entries refer to each other by index. Every string is printable UTF-8, is "" where unknown, and
 * lives as long as the profile; escaping it for HTML or another syntax is the export's job.
 *
 * Time is in nanoseconds and already multiplied by the host's weight, so that slots of different
 * frequencies and hosts add up. Counts of samples are as recorded. Because of filters, the tables
 * may hold entries that no sample uses. Their total is 0. */
#pragma once

#include "query/reply/request.h"
#include "store/slot/slot.h"

#define PROFILE_NONE UINT32_MAX
/* Shown in place of the service of a thread that was stored without labels. */
#define PROFILE_NO_SERVICE "[unknown service]"

/* One build of a program or library. */
struct object {
	const char *path;
	const char *name; /* The path's last part. */
	const char *build_id;
	const char *package;
	uint32_t build; /* The first object with the same code and symbols, as from another host. */
	int symbols_error; /* A negative errno if its symbol file is unusable, or 0. */
	bool has_symtab, has_lines, lacks_split_units;
	int64_t built_ns;   /* The file's mtime, or 0 if it is unknown. */
	uint64_t n_self;    /* Samples whose innermost frame is in it. */
	uint64_t n_unnamed; /* Samples with a frame in it that has no name. */
	uint64_t n_cut;     /* Samples whose stack could not be unwound past it. */
};

enum function_kind {
	FUNCTION_NATIVE,
	FUNCTION_KERNEL,
	FUNCTION_JIT,
	/* Code of a language that this build knows. Any other language counts as JIT code. */
	FUNCTION_LANGUAGE,
	FUNCTION_MARKER, /* Not code: "[truncated]", or the thread that --by adds. */
};

/* The time and samples of a function, line or stack. "Self" is spent in the thing itself, and
 * "total" includes all that it calls. Recursion counts once per sample. */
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

/* A function's call count and its times, taken only from the slots in which its calls were counted.
 * Neither counts nor times are weighted by host. */
struct function_calls {
	uint64_t n_calls, duration_ns;
	/* These leave out inlined copies and the overhead of the probes. */
	uint64_t self_ns, total_ns;
	/* The last slot and sample that were added here, numbered from 1 as in struct call_totals.
	 * They keep a slot or a sample from being added twice. */
	uint64_t last_counted, last_sample;
	uint32_t frame; /* The frame at the function's entry. */
	bool is_also_inlined;
};

/* Totals over the slots in which calls were counted. */
struct call_totals {
	uint64_t n_slots, first_slot, last_slot, duration_ns;
	/* How often the probes were hit by the target, and by other processes. */
	uint64_t n_own_hits, n_other_hits;
	uint64_t n_samples, time_ns, probes_ns;
};

/* Whether a function is a runtime's own: see query/model/language_frames.h. */
enum ownership {
	NOT_OWNED,
	OWNED,
	OWNED_AS_CALLER, /* Its name does not tell. */
};

/* Two different functions with the same name are two entries. One function in two builds is one
 * entry, which has the file, line and object of the newer build (see query/names/lineage.h). */
struct function {
	const char *name;    /* Demangled; "[libz.so.1+0x4a10]" if it has none. */
	const char *label;   /* For display: the name, with "_[k]" after a kernel function's. */
	const char *title;   /* The label, with what tells it from its namesakes: see titles.h. */
	const char *detail;  /* Its signature, or the like. */
	const char *mangled; /* The symbol without any clone suffix, or else the name. */
	const char *file;    /* For a kernel function, its module. */
	const char *key;     /* Shared by all its versions, or NULL. Not for display. */
	uint64_t address;    /* The address of its entry point, or 0. */
	uint32_t first_line;
	uint32_t object; /* PROFILE_NONE unless it is native. */
	enum function_kind kind;
	const struct language *language; /* Only with FUNCTION_LANGUAGE. */
	/* The language on the native stack whose runtime holds this code, or NULL. */
	const struct language *runtime;
	enum ownership ownership;
	const struct runtime_activity
		*activity; /* What the code is a part of, or a marker stands for. */
	bool unnamed;
	/* Pruning removed some of its frames, so its total in the stacks is less than `cost`. This
	 * is also set for the "[pruned]" marker itself. */
	bool is_pruned;
	struct cost cost;
	struct function_calls calls;
};

static inline bool function_is_counted(const struct function *f)
{
	return f->calls.last_counted != 0;
}

static inline bool function_is_anonymous(const struct function *f)
{
	return f->language && g_strcmp0(f->name, f->language->anonymous_name) == 0;
}

static inline bool function_marks_pruning(const struct function *f)
{
	return f->is_pruned && f->kind == FUNCTION_MARKER;
}

/* A place in a function: the executing instruction, or a call. */
struct frame {
	uint64_t address;  /* The virtual address in the ELF file; 0 unless native. */
	uint64_t offset;   /* The same place, as an offset in the file. */
	uint64_t checksum; /* The checksum of `file` when it was compiled, or 0. */
	const char *file;  /* The file of `line`, which may not be the function's own. */
	uint32_t line;
	uint32_t function;
	uint32_t object; /* The build that the address is in, or PROFILE_NONE. */
	/* If the function is one of several that were folded into one, the function that stands for
	 * all of them, plus one. Otherwise 0. Only the loader may use it. */
	uint32_t folded_into;
	bool inlined; /* It is inlined into its caller's frame, which has the same address. */
	bool is_approximate; /* The runtime knew only a line nearby. */
};

/* A stack is its innermost frame and the stack of that frame's caller. Stack 0 is empty and has no
 * samples; a parent precedes its children. Equal stacks are one entry. */
struct stack {
	uint32_t parent;
	uint32_t frame;
	struct cost cost;
};

/* A call: a frame, and its caller's frame or PROFILE_NONE. */
struct frame_call {
	uint32_t caller, frame;
};

/* The keys by which calls can be grouped. */
enum grain {
	GRAIN_FUNCTION,
	GRAIN_NAME_AND_PLACE, /* Functions that a reader cannot tell apart. */
	GRAIN_LINE,
	GRAIN_CALL,      /* The function, and the caller's. */
	GRAIN_CALL_SITE, /* The function, and the caller's line. */
	N_GRAINS,
};

/* A group of calls that have the same key at some grain. */
struct call_group {
	struct frame_call call; /* Any one call of the group. */
	struct cost cost;
	uint64_t counted_for; /* For whole_costs.c: the last sample that was added. */
};

/* A thread that was renamed, or that executed another program, has an entry for each name. */
struct thread {
	const char *host, *name, *process_name;
	const char *labels; /* As in store/slot/labels.h. */
	/* From the labels. The container is as labels_get_container() names it. */
	const char *service, *container;
	const char *target; /* The target that recorded it. */
	uint32_t pid, tid;
	bool recorded; /* False if it ran, but the target does not record it. */
	uint64_t time_ns, n_samples;
	uint64_t all_running_ns, all_waiting_ns; /* Regardless of the measure and the filters. */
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
	/* 0 if no thread ended the waits, or they lasted into the next slot. */
	uint32_t waker_tid;
	bool is_waker_unknown; /* The waits ended while wake-ups were not being traced. */
	enum thread_state state;
	uint32_t stack, thread;
	uint64_t time_ns, n_samples;
	uint64_t n_unbroken; /* The number of samples that lasted for their whole slot. */
	uint32_t last_slot;
	/* The last run of consecutive slots that were each filled by a single wait: the index after
	 * its last slot, and its duration. */
	uint32_t unbroken_end;
	uint64_t unbroken_ns;
};

struct profile_slot {
	struct slot_summary summary; /* Narrowed, but neither filtered nor weighted. */
	const char *host;
	uint64_t time_ns, n_samples; /* The totals of its samples in this profile. */
	size_t first_sample;         /* Its samples are adjacent, in order of time. */
	size_t first_hit, first_wait_hit;
	/* The time in each state of the samples that pass the filter, regardless of the measure. */
	uint64_t state_ns[N_THREAD_STATES];
	/* The part of its active time in which an earlier source recorded the same host. */
	uint64_t shared_ns;
	uint32_t source; /* The index of its source among the query's sources. */
};

struct sample {
	uint64_t time_ns; /* From the start of its slot. */
	uint64_t weight_ns;
	uint32_t slot, thread, stack;
	uint32_t wait; /* PROFILE_NONE for CPU time. */
};

/* The samples that have one stack, and whose threads have the same labels and target. */
struct stack_share {
	uint32_t stack;
	uint32_t thread; /* Any one of those threads. */
	uint64_t time_ns, n_samples;
};

/* A sample reduced to a third of its size, for views that go through a long range slot by slot. */
struct hit {
	uint32_t stack, thread;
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
	/* What the report is on, for titles: the service if NAME is one, or else `recorded_by`. */
	const char *target;
	const char *recorded_by; /* The targets that were read. Several are joined by "+". */
	const char *service;     /* What NAME stands for if it is not a target, or NULL. */
	/* If the report is on some services, their summaries are narrowed: see scope/narrow.h. */
	bool picks_services;
	/* The target whose numbers `first_slot` and `last_slot` are, unless that is `target`. */
	const char *slots_of;
	enum measure measure;
	/* For a fleet's sums, a description such as "fleet (region=eu)"; otherwise NULL. The slots
	 * of a fleet have no numbers. */
	const char *fleet_scope;
	bool is_partial; /* A shard did not answer, or a replica may lack slots. */

	GArray *objects, *functions, *frames, *stacks, *threads; /* Use the accessors below. */
	GArray *slots;   /* Source by source, in order of their numbers. */
	GArray *samples; /* Empty without LOAD_SAMPLES. */
	/* Only for a fleet's sums: a uint64_t for each of `samples`, which says how many recorded
	 * samples it stands for. */
	GArray *sample_counts;
	GArray *shares; /* Empty without LOAD_SHARES. */
	GArray *hits;   /* Empty without LOAD_HITS. */
	/* The waits that the measure counts or, with LOAD_HITS, all waits. If there is a baseline,
	 * this has the waits of both ranges. */
	GArray *waits;
	GArray *wait_hits; /* Empty without LOAD_HITS. */
	/* Empty unless the stacks were pruned (see query/load/pruner.h). Then each grain has an
	 * array of struct call_group, with the costs from before pruning. */
	GArray *whole_costs[N_GRAINS];
	GPtrArray *hosts; /* Strings. */
	GPtrArray *notes; /* Strings: the slots' notes for the user, without repeats. */

	/* These describe the samples that pass the filter. */
	uint64_t time_ns, n_samples;
	uint64_t period_ns;            /* The shortest sampling period. Never 0. */
	uint64_t n_ends[N_STACK_ENDS]; /* Samples, by how their stacks ended. */
	uint64_t n_unnamed;            /* Samples with a frame that has no name. */
	uint64_t n_unnamed_leaf;       /* Samples whose innermost frame has no name. */
	uint64_t n_approximate;        /* Samples whose innermost line is approximate. */
	uint64_t n_pruned;             /* Samples whose stack lost calls to pruning. */
	bool lacks_call_lines;         /* The pruner took the line off some frame. */

	/* These describe the slots. */
	uint64_t first_slot, last_slot;
	int64_t start_wall_ns, end_wall_ns;
	/* The sum of the slots' summaries. cpu_ns, runnable_ns and blocked_ns are weighted by host,
	 * and self_rss_bytes and n_threads_seen are maxima. These fields are not set: number,
	 * start_wall_ns, period_ns and host_weight. */
	struct slot_summary sum;
	bool has_estimates;    /* Much of sum.cpu_ns is from samples, and not from the kernel. */
	uint64_t n_unlabelled; /* Samples that were left out for having no service. */
	/* The latter counts only active slots. */
	uint64_t n_slots_with_waits, n_slots_without_waits;
	struct call_totals calls;

	/* The range that `diff` compares with; otherwise NULL. Its objects, functions, frames,
	 * stacks and threads match this profile's index for index, but have the costs of that
	 * range. */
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
PROFILE_ACCESSOR(profile_share, stack_share, shares)
PROFILE_ACCESSOR(profile_hit, hit, hits)
PROFILE_ACCESSOR(profile_wait, wait, waits)
PROFILE_ACCESSOR(profile_wait_hit, wait_hit, wait_hits)

/* Returns the index of the slot's first wait hit or, past the last slot, the number of wait
 * hits. */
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

/* Returns a printable copy of bounded length, which the profile owns. Equal strings get the same
 * pointer. */
const char *profile_string(struct profile *p, const char *bytes);

/* Returns text such as "slots 10-20", or the fleet_scope. The caller g_free()s it. */
char *profile_range_text(const struct profile *p);

/* Converts time to the unit of folded stacks: the shortest sampling period for CPU time, and
 * otherwise microseconds. */
uint64_t profile_count(const struct profile *p, uint64_t time_ns);
/* Like profile_count(), for one of many parts that must add up to the whole. *sum_ns is the time of
 * the earlier parts, and this part is added to it. If parts were rounded one by one, samples of 1.5
 * periods would all count as 2. */
uint64_t profile_count_part(const struct profile *p, uint64_t time_ns, uint64_t *sum_ns);
/* Returns the time's share of the whole profile, from 0 to 100. */
double profile_percent(const struct profile *p, uint64_t time_ns);
/* Returns the number of samples whose stack did not reach its root. */
uint64_t profile_n_cut(const struct profile *p);

/* Returns a short name for a place in a function, such as "server.c:120". Without a file it is the
 * object's name, "kernel" or "". The caller g_free()s it. */
char *profile_place(const struct profile *p, const struct function *f, const char *file,
		    uint32_t line);

/* Sets `frames`, an array of uint32_t, to the stack's frames, outermost first. */
void profile_stack_frames(const struct profile *p, uint32_t stack, GArray *frames);

/* Adds up costs by any key, such as a line or a call. keys[s] is the key of the innermost frame of
 * stack s, and is either below n_keys or PROFILE_NONE. A key that recurs within a sample's stack
 * counts once. Returns n_keys costs, which the caller g_free()s. */
struct cost *profile_tally(const struct profile *p, const uint32_t keys[], size_t n_keys);

static inline bool profile_is_pruned(const struct profile *p)
{
	return p->whole_costs[0]->len > 0;
}

/* profile_tally_calls() is like profile_tally(), but stays exact when the stacks are pruned. A key
 * may depend only on the parts of a call that the grain tells apart. keys[i] is the key of
 * profile_call(p, grain, i), for each i from 1 that is below profile_n_calls(). */
uint32_t profile_n_calls(const struct profile *p, enum grain grain);
struct frame_call profile_call(const struct profile *p, enum grain grain, uint32_t index);
struct cost *profile_tally_calls(const struct profile *p, enum grain grain, const uint32_t keys[],
				 size_t n_keys);

/* Returns the cost of each function. It needs only the stacks' self costs, so it can be called
 * before profile_add_up(). The caller g_free()s the array. */
struct cost *profile_tally_functions(const struct profile *p);

/* For the loader: empties the profile for another pass. The objects, functions and frames stay, but
 * their counts are reset. */
void profile_start_over(struct profile *p);
/* For the loader: moves all that has been counted so far into p->baseline. */
void profile_make_baseline(struct profile *p);
/* For the loader: computes the total costs of stacks, and the costs of functions, from the stacks'
 * self costs. */
void profile_add_up(struct profile *p);
