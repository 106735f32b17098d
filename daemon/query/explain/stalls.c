#include "query/explain/stalls.h"

#include <math.h>

#include "query/explain/unusual.h"

/* To be a stall, the number of waiting threads must rise by MIN_RISE_THREADS plus MIN_RISE_PART of
 * the usual number. The rise must also amount to MIN_RISE_PERIODS sampling periods of time, and to
 * MIN_RISE_DEVIATIONS standard deviations of the range. */
#define MIN_RISE_THREADS 0.2
#define MIN_RISE_PART 0.5
#define MIN_RISE_PERIODS 8
#define MIN_RISE_DEVIATIONS 5
/* A stall extends into adjacent slots that have at least this fraction of the required rise. */
#define EDGE_PART 0.25
/* A single wait that covers this fraction of a slot counts as covering all of it. */
#define WHOLE_SLOT 0.95

/* The waiting on one path in one slot. `threads` is the mean number of waiting threads, and
 * `is_held` is true if one thread was held up for the whole slot. */
struct point {
	size_t slot;
	double threads;
	bool is_held;
};

struct series {
	GArray *points; /* A struct point for each slot with waiting, or NULL if there is none. */
	const struct wait_path *path;
};

/* Returns true for waits whose call path is a matter of chance: a thread can lose the CPU or an
 * interpreter's global lock anywhere, or be stopped by a garbage collector. All the paths with such
 * a cause are judged together. */
static bool strikes_anywhere(const struct wait_path *path)
{
	return g_str_equal(path->reason, WAIT_REASON_RUNNABLE) ||
	       g_str_equal(path->reason, WAIT_REASON_GIL) ||
	       (path->activity && path->activity->strikes_anywhere);
}

static const char *cause_of(const struct wait_path *path)
{
	return path->activity ? path->activity->label : path->reason;
}

/* Returns, for each path, the index of the series that its waits are added to. That is normally the
 * path's own index. If the wait can strike anywhere, it is that of the heaviest path with the same
 * cause. It is PROFILE_NONE for idle paths and event loops, which are never stalls. */
static uint32_t *choose_series(const struct wait_paths *w)
{
	uint32_t *series = g_new(uint32_t, w->n_paths);
	g_autoptr(GHashTable) heaviest = g_hash_table_new(g_str_hash, g_str_equal);
	for (uint32_t i = 0; i < w->n_paths; i++) {
		struct wait_path *path = &w->paths[i];
		const struct wait_path *best = g_hash_table_lookup(heaviest, cause_of(path));
		if (!best || path->time_ns > best->time_ns)
			g_hash_table_insert(heaviest, (char *)cause_of(path), path);
	}
	for (uint32_t i = 0; i < w->n_paths; i++) {
		const struct wait_path *path = &w->paths[i];
		if (strikes_anywhere(path))
			path = g_hash_table_lookup(heaviest, cause_of(path));
		bool is_idle = path->is_idle || path->nature == WAIT_EVENT_LOOP;
		series[i] = is_idle ? PROFILE_NONE : (uint32_t)(path - w->paths);
	}
	return series;
}

static bool is_judged(const struct slot_summary *s)
{
	return s->wait_period_ns && s->active_ns && s->active_ns >= s->duration_ns / 2;
}

static void add_hit(struct series *s, size_t slot, double threads)
{
	s->points = s->points ?: g_array_new(FALSE, FALSE, sizeof(struct point));
	guint n = s->points->len;
	if (!n || g_array_index(s->points, struct point, n - 1).slot != slot)
		g_array_append_vals(s->points, &(struct point){slot}, 1);
	struct point *point = &g_array_index(s->points, struct point, s->points->len - 1);
	point->threads += threads;
	point->is_held |= threads >= WHOLE_SLOT && s->path->nature == WAIT_HELD_UP;
}

/* Adds the waits of the slots to the series in `all`. Returns the number of slots that were
 * used. */
static guint gather(const struct wait_paths *w, size_t first, size_t end, struct series all[])
{
	const struct profile *p = w->profile;
	g_autofree uint32_t *series = choose_series(w);
	guint n_slots = 0;
	for (size_t i = first; i < end; i++) {
		const struct profile_slot *slot = profile_slot(p, i);
		if (!is_judged(&slot->summary))
			continue;
		n_slots++;
		double thread_ns = (double)slot->summary.active_ns *
				   (double)slot_summary_weight(&slot->summary);
		size_t end_hit = profile_first_wait_hit(p, i + 1);
		for (size_t h = slot->first_wait_hit; h < end_hit; h++) {
			const struct wait_hit *hit = profile_wait_hit(p, h);
			uint32_t index = series[w->path_of_wait[hit->wait]];
			if (index == PROFILE_NONE)
				continue;
			all[index].path = &w->paths[index];
			add_hit(&all[index], i, hit->weight_ns / thread_ns);
		}
	}
	return n_slots;
}

static struct spread usual_of(const struct series *s, guint n_slots)
{
	if (s->points->len < n_slots / 2)
		return (struct spread){0};
	g_autoptr(GArray) levels = g_array_new(FALSE, TRUE, sizeof(double));
	for (guint i = 0; i < s->points->len; i++)
		g_array_append_val(levels, g_array_index(s->points, struct point, i).threads);
	return spread_of(g_array_set_size(levels, n_slots));
}

/* Returns the point's rise as a multiple of the least rise that makes a stall. A point with a
 * thread that was held up throughout scores at least 1, even without `can_rise`. */
static double severity(const struct profile *p, const struct point *point, struct spread usual,
		       bool can_rise)
{
	const struct slot_summary *s = &profile_slot(p, point->slot)->summary;
	double least = fmax(fmax(MIN_RISE_THREADS + MIN_RISE_PART * usual.median,
				 MIN_RISE_DEVIATIONS * usual.sigma),
			    MIN_RISE_PERIODS * (double)s->wait_period_ns / (double)s->active_ns);
	return fmax(point->is_held, can_rise ? (point->threads - usual.median) / least : 0);
}

static struct stall find_stall(const struct profile *p, const struct series *s, guint n_slots)
{
	struct spread usual = usual_of(s, n_slots);
	struct stall stall = {s->path, strikes_anywhere(s->path), usual.median,
			      g_array_new(FALSE, FALSE, sizeof(struct stall_span))};
	/* Workers that routinely wait on a condition wait longer when there is less work, and that
	 * is not a stall. */
	bool is_for_work = s->path->nature != WAIT_HELD_UP && usual.median > 0 &&
			   g_str_equal(s->path->reason, WAIT_REASON_LOCK);
	bool can_rise = n_slots >= UNUSUAL_MIN_SLOTS && !is_for_work;
	const struct point *points = (const struct point *)s->points->data;
	for (guint i = 0; i < s->points->len;) {
		struct stall_span span = {points[i].slot, points[i].slot};
		double worst = 0, now;
		for (; i < s->points->len && points[i].slot == span.end &&
		       (now = severity(p, &points[i], usual, can_rise)) >= EDGE_PART;
		     i++) {
			double active_ns = (double)profile_slot(p, span.end++)->summary.active_ns;
			span.active_ns += active_ns;
			span.wait_ns += points[i].threads * active_ns;
			worst = fmax(worst, now);
		}
		i += span.end == span.first;
		if (worst < 1)
			continue;
		g_array_append_val(stall.spans, span);
		if (span.wait_ns > stall.largest.wait_ns)
			stall.largest = span;
	}
	return stall;
}

static void stall_clear(void *stall)
{
	g_array_unref(((struct stall *)stall)->spans);
}

static int compare_stalls(const void *left, const void *right)
{
	const struct stall *a = left, *b = right;
	return (a->largest.wait_ns < b->largest.wait_ns) -
	       (a->largest.wait_ns > b->largest.wait_ns);
}

void stalls_sort(GArray *stalls)
{
	g_array_sort(stalls, compare_stalls);
}

GArray *stalls_find(const struct wait_paths *w, size_t first, size_t end)
{
	g_autofree struct series *all = g_new0(struct series, w->n_paths);
	guint n_slots = gather(w, first, end, all);
	GArray *stalls = g_array_new(FALSE, FALSE, sizeof(struct stall));
	g_array_set_clear_func(stalls, stall_clear);
	for (uint32_t i = 0; i < w->n_paths; i++) {
		if (!all[i].points)
			continue;
		struct stall stall = find_stall(w->profile, &all[i], n_slots);
		if (stall.spans->len)
			g_array_append_val(stalls, stall);
		else
			stall_clear(&stall);
		g_array_unref(all[i].points);
	}
	stalls_sort(stalls);
	return stalls;
}

bool stalls_overlap(GArray *stalls, size_t first, size_t end)
{
	for (guint i = 0; i < stalls->len; i++) {
		GArray *spans = g_array_index(stalls, struct stall, i).spans;
		for (guint s = 0; s < spans->len; s++)
			if (g_array_index(spans, struct stall_span, s).first < end &&
			    g_array_index(spans, struct stall_span, s).end > first)
				return true;
	}
	return false;
}
