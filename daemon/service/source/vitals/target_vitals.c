#include "service/source/vitals/target_vitals.h"

#include "service/select/cgroup.h"
#include "service/source/vitals/gauge.h"
#include "service/source/vitals/resident.h"

/* The rate and the burst of reads for the memory of the target's processes. */
#define N_PROCESSES_PER_S 32
#define N_PROCESSES_AT_ONCE 1024

struct target_vitals {
	struct meters *meters;
	struct target_scope scope;
	struct services *services;
	struct target_extent extent;
	char *top; /* The lowest cgroup that has all of the extent, or NULL. */
	struct gauge gauge;
	unsigned measured;
	bool is_still; /* No counter moved at all in the last slot that was read. */
	bool was_active;

	struct resident resident;
	bool needs_count; /* It was active since the last count of its memory began. */
	uint64_t rss_bytes;
};

static char *find_top(const struct target_extent *extent)
{
	if (extent->is_host || !extent->paths->len)
		return extent->is_host ? g_strdup("/") : NULL;
	char *top = g_strdup(extent->paths->pdata[0]);
	for (guint i = 1; i < extent->paths->len; i++)
		while (!cgroup_path_within(extent->paths->pdata[i], top))
			*MAX(strrchr(top, '/'), top + 1) = '\0';
	return top;
}

static void update_extent(struct target_vitals *t)
{
	struct target_extent extent;
	if (!t->scope.get_extent(t->scope.services.context, &extent))
		return;
	g_ptr_array_unref(t->extent.paths);
	t->extent = extent;
	g_free(t->top);
	t->top = find_top(&extent);
}

/* Whether the top's statistics are the target's own. */
static bool is_whole(const struct target_vitals *t)
{
	return t->extent.is_host || t->extent.paths->len == 1;
}

static const char *meter_of(const struct target_vitals *t)
{
	return t->extent.is_host ? METER_HOST : t->top;
}

static struct counters read_top(struct target_vitals *t, const struct vitals_slot *slot)
{
	struct reading r =
		t->top ? meters_read(t->meters, meter_of(t), slot->end_ns) : (struct reading){0};
	struct counters amounts = gauge_advance(&t->gauge, &r, slot->start_ns, slot->end_ns);
	t->measured = r.totals.known;
	t->is_still = !t->top || amounts.known;
	for (enum counter n = 0; n < N_STORED_COUNTERS; n++)
		t->is_still &= !amounts.of[n] && !t->gauge.held[n];
	return amounts;
}

/* Nothing can start to stall without running first. But the CPU time of several cgroups comes late
 * for those that have no sample. */
static bool can_skip(const struct target_vitals *t, const struct vitals_slot *slot)
{
	for (guint i = 0; i < slot->labels->tallies->len; i++)
		if (draft_labels_tally(slot->labels, i)->n_taken)
			return false;
	return !slot->cpu_ns && t->is_still && !t->was_active && !t->extent.is_host &&
	       t->extent.paths->len <= 1 && !services_are_awake(t->services) && !t->needs_count &&
	       !resident_is_counting(&t->resident);
}

static void begin_count(struct target_vitals *t)
{
	GArray *pids = t->top ? NULL : t->scope.list_members(t->scope.services.context);
	if (t->top)
		resident_count_cgroups(&t->resident, t->extent.paths);
	else if (pids)
		resident_count_processes(&t->resident, pids);
	t->needs_count = false;
}

/* Returns whether t->rss_bytes is a new level. */
static bool read_level(struct target_vitals *t, const struct vitals_slot *slot, bool is_stored,
		       bool is_present)
{
	struct memory_reading memory = {0};
	if (!is_present || (is_stored && is_whole(t) &&
			    meters_read_memory(t->meters, meter_of(t), slot->end_ns, &memory))) {
		bool is_news = is_present || t->rss_bytes;
		t->rss_bytes = memory.rss_bytes;
		t->needs_count = false;
		resident_clear(&t->resident);
		return is_news;
	}
	t->needs_count |= is_stored && !t->extent.is_host;
	if (t->needs_count && !resident_is_counting(&t->resident))
		begin_count(t);
	return resident_advance(&t->resident, t->meters, slot->end_ns, &t->rss_bytes);
}

/* A cgroup's throttling leaves out the quotas beneath it, so the instances' counts too. */
static struct counters own_amounts(const struct target_vitals *t, const struct counters *top,
				   const struct counters *services, uint64_t span_ns)
{
	struct counters own = {0};
	if (is_whole(t)) {
		own = *top;
		counters_merge_throttling(&own, t->measured, span_ns);
	}
	for (enum counter n = 0; !t->extent.is_host && n < N_STORED_COUNTERS; n++)
		if (counters_have(services, n) &&
		    (!counters_have(&own, n) || n == COUNTER_THROTTLED))
			counters_set(&own, n, MAX(own.of[n], services->of[n]));
	counters_unset(&own, COUNTER_CPU); /* The slot's summary has it. */
	return own;
}

bool target_vitals_end_slot(struct target_vitals *t, const struct vitals_slot *slot,
			    bool is_present)
{
	if (can_skip(t, slot) && (is_present || !t->rss_bytes)) {
		t->gauge.time_ns = slot->end_ns;
		return true;
	}
	update_extent(t);
	struct services_top top = {t->top, read_top(t, slot)};
	struct services_sum sum = services_end_slot(t->services, slot, &top);

	uint64_t span_ns = slot->end_ns - slot->start_ns;
	struct counters own = own_amounts(t, &top.amounts, &sum.amounts, span_ns);
	bool is_active = sum.is_active ||
			 slot->cpu_ns >= counter_meaningful(COUNTER_CPU, span_ns) ||
			 counters_have_moved(&own, span_ns);
	for (guint i = 0; i < slot->labels->tallies->len; i++)
		is_active |= draft_labels_tally(slot->labels, i)->n_taken > 0;
	bool is_stored = is_active || t->was_active;
	t->was_active = is_active;
	if (is_stored)
		vitals_put_amounts(slot, NULL, &own);
	if (read_level(t, slot, is_stored, is_present))
		vitals_put_rss(slot, NULL, t->rss_bytes);
	return !sum.is_cut;
}

void target_vitals_start_over(struct target_vitals *t)
{
	services_start_over(t->services);
	resident_clear(&t->resident);
	t->gauge = (struct gauge){0};
	t->is_still = t->was_active = t->needs_count = false;
}

struct target_vitals *target_vitals_new(struct meters *meters, struct vitals_room *room,
					struct target_scope scope, unsigned n_cpus, uint64_t now_ns)
{
	struct target_vitals *t = g_new(struct target_vitals, 1);
	*t = (struct target_vitals){
		.meters = meters,
		.scope = scope,
		.services = services_new(meters, room, scope.services, n_cpus),
		.extent.paths = g_ptr_array_new(),
		.resident.allowance = {N_PROCESSES_PER_S, N_PROCESSES_AT_ONCE},
	};
	update_extent(t);
	if (t->top) {
		struct reading r = meters_read(meters, meter_of(t), now_ns);
		gauge_start(&t->gauge, &r, false, now_ns);
		services_survey(t->services, t->top, now_ns);
	}
	return t;
}

void target_vitals_free(struct target_vitals *t)
{
	if (!t)
		return;
	services_free(t->services);
	resident_clear(&t->resident);
	g_ptr_array_unref(t->extent.paths);
	g_free(t->top);
	g_free(t);
}

struct services *target_vitals_services(struct target_vitals *t)
{
	return t->services;
}
