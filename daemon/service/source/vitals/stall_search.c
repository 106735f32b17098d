#include "service/source/vitals/stall_search.h"

#include "service/select/cgroup.h"

#define MAX_READS_AT_ONCE 4096
#define MAX_READS_OF_SURVEY 512
#define MAX_DEPTH 16
/* A stall of a few seconds matters in a long slot too. */
#define MAX_SPAN_NS (5 * NSEC_PER_SEC)
#define SEEN_BYTES 128 /* What an entry takes besides its path. */

static const struct {
	double least_share; /* Of the slot. Less than this is not looked into. */
	unsigned n_reads_per_s;
} rules[N_COUNTERS] = {
	/* Any busy host has CPU pressure, and what runs at all gets samples. */
	[COUNTER_CPU_PRESSURE] = {0.4, 4},
	[COUNTER_MEMORY_PRESSURE] = {0.1, 16},
	[COUNTER_IO_PRESSURE] = {0.1, 32},
};

struct seen {
	uint64_t total_ns[N_PRESSURES], time_ns[N_PRESSURES];
};

struct stall_search {
	struct meters *meters;
	struct vitals_room *room;
	GHashTable *seen; /* By path. */
	size_t bytes;
	struct allowance allowances[N_PRESSURES];
};

struct descent {
	struct stall_search *search;
	const struct stall_question *q;
	uint64_t least_ns;
	struct allowance *allowance;
	unsigned n_reads_left;
	bool can_follow_doubt;
	GArray *suspects;
};

struct stall_search *stall_search_new(struct meters *meters, struct vitals_room *room)
{
	struct stall_search *s = g_new(struct stall_search, 1);
	*s = (struct stall_search){meters, room,
				   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
	for (enum counter n = FIRST_PRESSURE; n <= LAST_PRESSURE; n++)
		s->allowances[n - FIRST_PRESSURE] =
			(struct allowance){rules[n].n_reads_per_s, 64 * rules[n].n_reads_per_s};
	return s;
}

static void forget_all(struct stall_search *s)
{
	g_hash_table_remove_all(s->seen);
	s->room->used_bytes -= s->bytes;
	s->bytes = 0;
}

void stall_search_free(struct stall_search *s)
{
	if (!s)
		return;
	forget_all(s);
	g_hash_table_unref(s->seen);
	g_free(s);
}

void stall_search_forget(struct stall_search *s, const char *path)
{
	size_t bytes = g_hash_table_remove(s->seen, path) ? SEEN_BYTES + strlen(path) : 0;
	s->bytes -= bytes;
	s->room->used_bytes -= bytes;
}

/* Stores a total, and returns how it has risen. Without an earlier one, the answer is 0. */
static struct suspect remember(struct stall_search *s, const char *path, enum counter pressure,
			       uint64_t total_ns, uint64_t start_ns, uint64_t end_ns)
{
	struct seen *seen = g_hash_table_lookup(s->seen, path);
	if (!seen) {
		if (s->bytes > s->room->max_bytes / 2)
			forget_all(s);
		if (s->room->used_bytes >= s->room->max_bytes)
			return (struct suspect){0};
		seen = g_new0(struct seen, 1);
		g_hash_table_insert(s->seen, g_strdup(path), seen);
		s->bytes += SEEN_BYTES + strlen(path);
		s->room->used_bytes += SEEN_BYTES + strlen(path);
	}
	unsigned i = pressure - FIRST_PRESSURE;
	struct suspect rise = {0};
	if (seen->time_ns[i] && total_ns >= seen->total_ns[i])
		rise = (struct suspect){.stalled_ns = total_ns - seen->total_ns[i],
					.is_recent = seen->time_ns[i] >= start_ns};
	seen->total_ns[i] = total_ns;
	seen->time_ns[i] = end_ns;
	return rise;
}

void stall_search_note(struct stall_search *s, const char *path, const struct counters *totals,
		       uint64_t time_ns)
{
	for (enum counter n = FIRST_PRESSURE; n <= LAST_PRESSURE; n++)
		if (counters_have(totals, n))
			remember(s, path, n, totals->of[n], time_ns, time_ns);
}

void stall_search_survey(struct stall_search *s, const char *top, uint64_t now_ns)
{
	g_autoptr(GPtrArray) paths = meters_list_children(s->meters, top, MAX_READS_OF_SURVEY);
	for (guint i = 0; i < paths->len; i++) {
		const char *path = paths->pdata[i];
		uint64_t total_ns;
		if (!meters_read_pressure(s->meters, path, COUNTER_IO_PRESSURE, now_ns, &total_ns))
			continue;
		remember(s, path, COUNTER_IO_PRESSURE, total_ns, now_ns, now_ns);
		if (paths->len < MAX_READS_OF_SURVEY)
			g_ptr_array_extend_and_steal(
				paths, meters_list_children(s->meters, path,
							    MAX_READS_OF_SURVEY - paths->len));
	}
}

/* Returns the children of `path` that lead to an active service, and adds up their stalls. Sets
 * *ret_is_known if `path` is itself an active service's. */
static GHashTable *follow_known(const struct descent *d, const char *path, uint64_t *ret_stalled_ns,
				bool *ret_is_known)
{
	GHashTable *children = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	size_t length = path[1] ? strlen(path) : 0;
	for (guint i = 0; i < d->q->known->len; i++) {
		const struct known_stall *known =
			&g_array_index(d->q->known, struct known_stall, i);
		if (!cgroup_path_within(known->path, path))
			continue;
		*ret_stalled_ns += known->stalled_ns;
		if (g_str_equal(known->path, path)) {
			*ret_is_known = true;
			continue;
		}
		const char *end = strchrnul(known->path + length + 1, '/');
		char *child = g_strndup(known->path, (size_t)(end - known->path));
		g_hash_table_insert(children, child, GINT_TO_POINTER(!*end));
	}
	return children;
}

static void descend(struct descent *d, const char *path, struct suspect rise, unsigned depth);

static void visit(struct descent *d, const char *path, unsigned depth)
{
	uint64_t total_ns;
	if (!meters_read_pressure(d->search->meters, path, d->q->pressure, d->q->end_ns, &total_ns))
		return;
	struct suspect rise =
		remember(d->search, path, d->q->pressure, total_ns, d->q->start_ns, d->q->end_ns);
	if (rise.stalled_ns >= d->least_ns)
		descend(d, path, rise, depth);
}

static void descend(struct descent *d, const char *path, struct suspect rise, unsigned depth)
{
	uint64_t known_ns = 0;
	bool is_known = false;
	g_autoptr(GHashTable) branches = follow_known(d, path, &known_ns, &is_known);
	if (is_known || depth > MAX_DEPTH)
		return;
	/* Because of dilution, an active service that stalls can hide another. That doubt is looked
	 * into only with reads that would otherwise go unused. */
	bool is_unexplained = rise.stalled_ns >= known_ns + d->least_ns;
	bool is_in_doubt =
		d->can_follow_doubt &&
		(double)(rise.stalled_ns - d->least_ns) * d->q->dilution >= (double)known_ns;

	guint n_before = d->suspects->len;
	GHashTableIter i;
	g_hash_table_iter_init(&i, branches);
	for (gpointer child, is_home; g_hash_table_iter_next(&i, &child, &is_home);)
		if (!is_home)
			visit(d, child, depth + 1);
	if (!is_unexplained && !is_in_doubt)
		return;

	g_autoptr(GPtrArray) children =
		d->n_reads_left ? meters_list_children(d->search->meters, path, d->n_reads_left)
				: g_ptr_array_new();
	d->n_reads_left -= children->len;
	d->allowance->n_spent += children->len;
	for (guint n = 0; n < children->len; n++)
		if (!g_hash_table_contains(branches, children->pdata[n]))
			visit(d, children->pdata[n], depth + 1);
	if (d->suspects->len == n_before && !g_hash_table_size(branches)) {
		rise.path = g_strdup(path);
		g_array_append_val(d->suspects, rise);
	}
}

static void clear_suspect(void *suspect)
{
	g_free(((struct suspect *)suspect)->path);
}

GArray *stall_search_run(struct stall_search *s, const struct stall_question *q)
{
	struct allowance *allowance = &s->allowances[q->pressure - FIRST_PRESSURE];
	unsigned n_left = allowance_left(allowance, q->end_ns);
	uint64_t span_ns = MIN(q->end_ns - q->start_ns, MAX_SPAN_NS);
	double least_ns = rules[q->pressure].least_share * (double)span_ns;
	struct descent d = {
		.search = s,
		.q = q,
		.least_ns = 1 + (uint64_t)(least_ns / q->dilution),
		.allowance = allowance,
		/* Half a search would keep missing the same cgroups, so one may run into debt. */
		.n_reads_left = n_left ? MAX_READS_AT_ONCE : 0,
		.can_follow_doubt = n_left == allowance->n_most && q->dilution > 1,
		.suspects = g_array_new(FALSE, FALSE, sizeof(struct suspect)),
	};
	g_array_set_clear_func(d.suspects, clear_suspect);
	if (q->stalled_ns >= d.least_ns)
		descend(&d, q->top, (struct suspect){NULL, q->stalled_ns, true}, 0);
	return d.suspects;
}
