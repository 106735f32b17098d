#include "query/export/common.h"

char *export_title(const struct profile *p)
{
	GString *title = g_string_new(p->target);
	g_autofree char *range = profile_range_text(p);
	g_string_append_printf(title, ", %s", range);
	if (p->hosts->len == 1)
		g_string_append_printf(title, " on %s", (const char *)p->hosts->pdata[0]);
	else
		g_string_append_printf(title, " on %u hosts", p->hosts->len);
	return g_string_free(title, FALSE);
}

uint64_t export_sample_time_ns(const struct profile *p, const struct sample *s)
{
	int64_t slot_start_ns = profile_slot(p, s->slot)->summary.start_wall_ns;
	return (uint64_t)slot_start_ns - (uint64_t)p->start_wall_ns + s->time_ns;
}

struct sorting {
	const struct profile *profile;
	enum sample_order order;
};

static int compare_samples(const void *left, const void *right, void *context)
{
	const struct sorting *by = context;
	const struct sample *a = profile_sample(by->profile, *(const uint32_t *)left);
	const struct sample *b = profile_sample(by->profile, *(const uint32_t *)right);
	if (by->order == THREAD_BY_THREAD && a->thread != b->thread)
		return a->thread < b->thread ? -1 : 1;
	uint64_t a_ns = export_sample_time_ns(by->profile, a);
	uint64_t b_ns = export_sample_time_ns(by->profile, b);
	return (a_ns > b_ns) - (a_ns < b_ns) ?: (a > b) - (a < b);
}

uint32_t *export_order_samples(const struct profile *p, enum sample_order order)
{
	uint32_t *indexes = g_new(uint32_t, p->samples->len + 1);
	for (guint i = 0; i < p->samples->len; i++)
		indexes[i] = i;
	qsort_r(indexes, p->samples->len, sizeof(*indexes), compare_samples,
		&(struct sorting){p, order});
	return indexes;
}

struct numbering *numbering_new(size_t n_entries)
{
	struct numbering *n = g_new(struct numbering, 1);
	*n = (struct numbering){.numbers = g_new0(uint32_t, n_entries),
				.entries = g_new(uint32_t, n_entries)};
	return n;
}

void numbering_free(struct numbering *n)
{
	if (!n)
		return;
	g_free(n->numbers);
	g_free(n->entries);
	g_free(n);
}

uint32_t numbering_of(struct numbering *n, uint32_t entry)
{
	if (!n->numbers[entry]) {
		n->entries[n->n_used] = entry;
		n->numbers[entry] = ++n->n_used;
	}
	return n->numbers[entry] - 1;
}
