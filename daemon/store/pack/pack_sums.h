/* The sums of a pack's slots: their summaries, values and events, added up over runs of slots.
 *
 * A pack of several slots stores its sums in a small section at the start of the file, so that a
 * report over a week need not read the slots. Where a pack has no such section, or a report wants
 * only a part of it, a summer makes the sums from the slots. The stored sums come from a summer
 * too, which is why both ways give the same answer. */
#pragma once

#include "store/pack/pack.h"

/* No run crosses a multiple of this on the wall clock, so that rows of a timeline which are
 * multiples of it can be made of whole runs. A slot lies where its middle does. */
#define SUMS_GRID_NS (300 * INT64_C(1000000000))
/* A rate of CPU use is in hundredths of a percent, so this is one busy core. */
#define SUMS_ONE_CORE 10000

/* In these structs, labels, names, units, kinds and details are indexes into the sums' strings. */
struct sums_series {
	uint32_t labels, name, unit;
	bool is_level;
};

struct sums_value {
	uint32_t series;
	uint32_t last_slot; /* For a level: the last slot that has it, from the run's first. */
	uint64_t value;     /* The sum, or for a level the last value. */
	uint64_t largest;   /* Only for a level. */
};

/* The CPU time of one set of labels. In each slot that is its `cpu` value, or else its samples
 * times the period. */
struct sums_cpu {
	uint32_t labels;
	uint64_t cpu_ns;
	/* The highest rate in any one slot of all the labels that have the same service. */
	uint64_t service_peak;
};

struct sums_event {
	uint32_t labels, kind, details, pid;
	uint32_t slot;           /* Counted from the run's first. */
	uint64_t slot_offset_ns; /* When that slot began, from the start of the run. */
	uint64_t time_ns;        /* From the start of that slot. */
};

/* A part of one of the arrays in struct pack_sums. */
struct sums_span {
	uint32_t first, end;
};

/* A run is a series of slots with no gap in their numbers or times. They have the same period and
 * weight. All or none of them were active, paused, or recorded waits. */
struct sums_run {
	/* It has the number and the start of the first slot, and the sums of the others' fields,
	 * but the largest self_rss_bytes and n_threads_seen. */
	struct slot_summary summary;
	uint64_t first_duration_ns;
	uint64_t last_offset_ns, last_duration_ns; /* The offset is from the run's start. */
	uint64_t peak;                             /* The target's highest rate in any one slot. */
	struct sums_span values, cpu, events;      /* Events are in order of their slots. */
};

struct pack_sums {
	struct pack_label label;
	GPtrArray *strings; /* String 0 is "". */
	GArray *series, *runs, *values, *cpu, *events;
	GBytes *content; /* What the strings point into. NULL in a summer's sums. */
};

/* Decodes the stored sums from a pack's file, of which it reads only the start. Returns -ENODATA if
 * the pack has none, and otherwise fails as pack_open() does. */
int pack_sums_read(int fd, struct pack_sums **ret);
/* The same, from a pack that is open. */
int pack_stored_sums(const struct pack *p, struct pack_sums **ret);
void pack_sums_free(struct pack_sums *s);
DEFINE_AUTO_FREE(pack_sums)

static inline const char *sums_string(const struct pack_sums *s, uint32_t index)
{
	return s->strings->pdata[index];
}

static inline struct sums_run *sums_run(const struct pack_sums *s, size_t index)
{
	return &g_array_index(s->runs, struct sums_run, index);
}

static inline const struct sums_series *sums_series(const struct pack_sums *s, size_t index)
{
	return &g_array_index(s->series, struct sums_series, index);
}

/* These return the number, the start and the duration of a run's first or last slot. */
struct slot_summary sums_first_slot(const struct sums_run *run);
struct slot_summary sums_last_slot(const struct sums_run *run);

/* Returns the start of the step of the wall clock in which the slot's middle lies. */
int64_t sums_step_of(const struct slot_summary *slot, int64_t step_ns);
/* Returns the time that is missing between two slots. It is negative if they overlap, and 0 if it
 * is under half a slot either way. */
double sums_gap_ns(const struct slot_summary *before, const struct slot_summary *after);
/* Returns the CPU time as a rate over the duration. */
uint64_t sums_rate(uint64_t cpu_ns, uint64_t duration_ns);

struct summer;

/* Prepares to add up slots of the pack, which must outlive the summer. It decompresses nothing.
 * Fails as pack_open() does. */
int summer_new(struct pack *p, struct summer **ret);
void summer_free(struct summer *s);
DEFINE_AUTO_FREE(summer)

/* Returns the summer's sums. They have all the pack's strings and series from the start. */
struct pack_sums *summer_sums(struct summer *s);
/* Appends a run that starts at the slot with index `first` and is as long as it may be, but ends
 * before `end`. Returns the index after its last slot. Slots are cheapest in order. */
size_t summer_add_run(struct summer *s, size_t first, size_t end);
/* Removes all runs from the sums. */
void summer_forget_runs(struct summer *s);
