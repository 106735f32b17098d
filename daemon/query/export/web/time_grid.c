#include "query/export/web/time_grid.h"

/* The possible numbers of rows in a column. Each divides the one before, so that rows can be
 * merged. */
static const unsigned row_counts[] = {50, 10, 5, 1};

/* Where a slot lies: from `offset_ns` in `column`, and perhaps on into the next column. */
struct placement {
	uint32_t column;
	uint64_t offset_ns;
};

static struct grid_column *column_at(const struct time_grid *g, size_t index)
{
	return &g_array_index(g->columns, struct grid_column, index);
}

static void add_exposure(struct grid_column *c, const struct slot_summary *s, double share)
{
	struct exposure e = {0};
	exposure_add(&e, s);
	c->exposure.active_ns += e.active_ns * share;
	c->exposure.n_ticks += e.n_ticks * share;
}

static int compare_durations(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
	return (a > b) - (a < b);
}

static uint64_t median_duration(const struct profile *p)
{
	g_autofree uint64_t *durations = g_new0(uint64_t, p->slots->len + 1);
	for (guint i = 0; i < p->slots->len; i++)
		durations[i] = profile_slot(p, i)->summary.duration_ns;
	qsort(durations, p->slots->len, sizeof(*durations), compare_durations);
	return MAX(durations[p->slots->len / 2], 1);
}

static void place_slots(struct time_grid *g, const struct profile *p, struct placement places[])
{
	uint64_t usual_ns = median_duration(p);
	for (guint i = 0; i < p->slots->len; i++) {
		const struct slot_summary *s = &profile_slot(p, i)->summary;
		struct grid_column c = {.start_wall_ns = s->start_wall_ns,
					.duration_ns = MAX(s->duration_ns, 1),
					.extent_ns = MAX(s->duration_ns, usual_ns),
					.slot_number = s->number,
					.n_lost = slot_summary_lost(s)};
		add_exposure(&c, s, 1);
		g_array_append_val(g->columns, c);
		places[i] = (struct placement){i, 0};
	}
}

static int compare_starts(const void *left, const void *right, void *profile)
{
	int64_t a = profile_slot(profile, *(const guint *)left)->summary.start_wall_ns;
	int64_t b = profile_slot(profile, *(const guint *)right)->summary.start_wall_ns;
	return (a > b) - (a < b);
}

/* Returns the index of the column that starts at that time, adding it if necessary. Slots are
 * placed in order of time, so an existing column can only be one of the last two. */
static uint32_t find_column(struct time_grid *g, uint64_t start_wall_ns, uint64_t duration_ns)
{
	struct grid_column c = {.start_wall_ns = (int64_t)start_wall_ns,
				.duration_ns = duration_ns,
				.extent_ns = duration_ns};
	for (guint back = 1; back <= MIN(g->columns->len, 2); back++)
		if (column_at(g, g->columns->len - back)->start_wall_ns == c.start_wall_ns)
			return g->columns->len - back;
	g_array_append_val(g->columns, c);
	return g->columns->len - 1;
}

static void place_by_wall_time(struct time_grid *g, const struct profile *p,
			       struct placement places[])
{
	g_autofree guint *order = g_new(guint, p->slots->len);
	uint64_t width_ns = 1;
	for (guint i = 0; i < p->slots->len; i++) {
		order[i] = i;
		width_ns = MAX(width_ns, profile_slot(p, i)->summary.duration_ns);
	}
	qsort_r(order, p->slots->len, sizeof(*order), compare_starts, (void *)p);

	for (guint i = 0; i < p->slots->len; i++) {
		const struct slot_summary *s = &profile_slot(p, order[i])->summary;
		uint64_t start_ns = (uint64_t)s->start_wall_ns;
		uint64_t offset_ns = (start_ns - (uint64_t)p->start_wall_ns) % width_ns;
		uint32_t first = find_column(g, start_ns - offset_ns, width_ns);
		places[order[i]] = (struct placement){first, offset_ns};
		column_at(g, first)->n_lost += slot_summary_lost(s);

		double share =
			MIN((double)(width_ns - offset_ns) / (double)MAX(s->duration_ns, 1), 1);
		add_exposure(column_at(g, first), s, share);
		if (share < 1) {
			uint32_t next = find_column(g, start_ns - offset_ns + width_ns, width_ns);
			add_exposure(column_at(g, next), s, 1 - share);
		}
	}
}

/* Returns the time that a sample covers on the grid, which is 0 for a CPU sample. Short waits are
 * added up into one sample, which may be longer than the rest of its slot, so the length is
 * capped. */
static uint64_t length_of(const struct profile *p, const struct sample *s)
{
	const struct slot_summary *slot = &profile_slot(p, s->slot)->summary;
	uint64_t left_ns = slot->duration_ns - MIN(s->time_ns, slot->duration_ns);
	return s->wait == PROFILE_NONE ? 0 : MIN(s->weight_ns / slot_summary_weight(slot), left_ns);
}

static void add_sample(struct time_grid *g, const struct profile *p, const struct sample *s,
		       const struct placement *place, uint32_t node)
{
	uint64_t last_cell = (uint64_t)g->columns->len * g->n_rows - 1;
	uint64_t slot_ns = MAX(profile_slot(p, s->slot)->summary.duration_ns, 1);
	double extent_ns = (double)column_at(g, place->column)->extent_ns;
	double from =
		(double)(place->offset_ns + MIN(s->time_ns, slot_ns - 1)) * g->n_rows / extent_ns;
	double n_rows = (double)length_of(p, s) * g->n_rows / extent_ns;
	struct grid_entry entry = {.n_samples = 1, .thread = s->thread, .node = node};
	if (p->fleet_scope)
		entry.n_samples =
			g_array_index(p->sample_counts, uint64_t, s - profile_sample(p, 0));
	if (s->wait != PROFILE_NONE)
		entry.state = profile_wait(p, s->wait)->state;
	uint64_t done_ns = 0;
	for (uint64_t row = (uint64_t)from; entry.n_samples || done_ns < s->weight_ns; row++) {
		double part = n_rows > 0 ? ((double)row + 1 - from) / n_rows : 1;
		uint64_t up_to_ns =
			part < 0.999999 ? (uint64_t)(part * (double)s->weight_ns) : s->weight_ns;
		entry.time_ns = up_to_ns - done_ns;
		entry.cell = MIN((uint64_t)place->column * g->n_rows + row, last_cell);
		g_array_append_val(g->entries, entry);
		entry.n_samples = 0;
		done_ns = up_to_ns;
	}
}

/* Chooses the number of rows to start with. A wait has an entry in every cell that it covers, so
 * many idle threads would make far too many entries at the finest resolution. */
static unsigned choose_first_rows(const struct profile *p, size_t wanted_entries)
{
	double n_slots_waited = 0;
	for (guint i = 0; i < p->samples->len; i++) {
		const struct sample *s = profile_sample(p, i);
		n_slots_waited += (double)length_of(p, s) /
				  (double)MAX(profile_slot(p, s->slot)->summary.duration_ns, 1);
	}
	size_t i = 0;
	while (row_counts[i] > 1 && n_slots_waited * row_counts[i] > (double)wanted_entries)
		i++;
	return row_counts[i];
}

static int compare_entries(const void *left, const void *right)
{
	const struct grid_entry *a = left, *b = right;
	if (a->cell != b->cell)
		return a->cell < b->cell ? -1 : 1;
	if (a->thread != b->thread)
		return a->thread < b->thread ? -1 : 1;
	if (a->node != b->node)
		return a->node < b->node ? -1 : 1;
	return (a->state > b->state) - (a->state < b->state);
}

/* Reduces each column to `n_rows` rows, and merges the entries that then coincide. */
static void join_entries(struct time_grid *g, unsigned n_rows)
{
	struct grid_entry *entries = (struct grid_entry *)g->entries->data;
	for (guint i = 0; i < g->entries->len; i++)
		entries[i].cell /= g->n_rows / n_rows;
	g->n_rows = n_rows;
	g_array_sort(g->entries, compare_entries);

	guint n_kept = 0;
	for (guint i = 0; i < g->entries->len; i++) {
		if (n_kept && compare_entries(&entries[n_kept - 1], &entries[i]) == 0) {
			entries[n_kept - 1].time_ns += entries[i].time_ns;
			entries[n_kept - 1].n_samples += entries[i].n_samples;
		} else {
			entries[n_kept++] = entries[i];
		}
	}
	g_array_set_size(g->entries, n_kept);
}

struct time_grid *time_grid_new(const struct profile *p, const struct call_tree *tree,
				bool is_merge, size_t wanted_entries)
{
	struct time_grid *g = g_new(struct time_grid, 1);
	*g = (struct time_grid){
		.columns_are_slots = !is_merge,
		.n_rows = p->fleet_scope ? 1 : choose_first_rows(p, wanted_entries),
		.columns = g_array_new(FALSE, FALSE, sizeof(struct grid_column)),
		.entries =
			g_array_sized_new(FALSE, FALSE, sizeof(struct grid_entry), p->samples->len),
	};
	g_autofree struct placement *places = g_new0(struct placement, p->slots->len);
	(is_merge ? place_by_wall_time : place_slots)(g, p, places);
	for (guint i = 0; i < p->samples->len; i++) {
		const struct sample *s = profile_sample(p, i);
		add_sample(g, p, s, &places[s->slot], tree->node_of_stack[s->stack]);
	}

	/* A row shorter than the sampling period would show the timer, not the program. */
	uint64_t column_ns = 0;
	for (guint i = 0; i < g->columns->len; i++)
		column_ns = MAX(column_ns, column_at(g, i)->duration_ns);
	uint64_t min_row_ns = !measure_counts(p->measure, SAMPLE_CPU) ? 0 : p->period_ns;
	for (size_t i = 0; i < G_N_ELEMENTS(row_counts); i++) {
		if (row_counts[i] > g->n_rows ||
		    (row_counts[i] > 1 && column_ns / row_counts[i] < min_row_ns))
			continue;
		join_entries(g, row_counts[i]);
		if (MAX(g->entries->len, (size_t)g->columns->len * g->n_rows) <= wanted_entries)
			break;
	}
	return g;
}

void time_grid_free(struct time_grid *g)
{
	if (!g)
		return;
	g_array_unref(g->columns);
	g_array_unref(g->entries);
	g_free(g);
}
