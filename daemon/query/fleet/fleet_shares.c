#include "query/fleet/fleet_shares.h"

#include "store/fleet/fleet_rows.h"
#include "store/slot/value_names.h"

struct divider {
	GArray *shares;
	GHashTable *indexes; /* From labels to an index plus one. */
};

static void share_clear(void *share)
{
	g_array_unref(((struct share *)share)->values);
}

static struct share *find_share(struct divider *d, const char *labels)
{
	guint index = GPOINTER_TO_UINT(g_hash_table_lookup(d->indexes, labels));
	if (!index) {
		struct share s = {labels,
				  .values = g_array_new(FALSE, FALSE, sizeof(struct share_value))};
		index = g_array_append_val(d->shares, s)->len;
		g_hash_table_insert(d->indexes, (char *)labels, GUINT_TO_POINTER(index));
	}
	return &g_array_index(d->shares, struct share, index - 1);
}

/* Returns the amount of the share's value, which starts as 0. */
static uint64_t *find_amount(struct share *s, const char *name)
{
	guint i = 0;
	while (i < s->values->len &&
	       !g_str_equal(g_array_index(s->values, struct share_value, i).name, name))
		i++;
	if (i == s->values->len)
		g_array_append_vals(s->values, &(struct share_value){name}, 1);
	return &g_array_index(s->values, struct share_value, i).amount;
}

static void add_sample(struct divider *d, const struct slot_tables *t, const struct slot_sample *s)
{
	const char *labels = slot_string(t, slot_thread(t, s->thread)->labels);
	if (!*labels)
		return;
	struct slot_summary *sums = &find_share(d, labels)->sums;
	if (s->kind == SAMPLE_CPU) {
		sums->cpu_ns += s->weight_ns;
		sums->n_samples += slot_sample_count(s);
		sums->n_truncated += stack_end_is_cut(s->end) ? slot_sample_count(s) : 0;
		return;
	}
	const char *reason =
		s->node ? slot_string(t, slot_frame(t, slot_node(t, s->node)->frame)->name) : "";
	*(g_str_equal(reason, WAIT_REASON_RUNNABLE) ? &sums->runnable_ns : &sums->blocked_ns) +=
		s->weight_ns;
}

static void add_value(struct divider *d, const struct slot_value *v)
{
	static const char *const kept[] = {
		VALUE_RSS,         VALUE_THROTTLED, VALUE_CPU_PRESSURE, VALUE_MEMORY_PRESSURE,
		VALUE_IO_PRESSURE, VALUE_DISK_READ, VALUE_DISK_WRITTEN, NULL};
	if (g_strv_contains(kept, v->name)) {
		*find_amount(find_share(d, v->labels), v->name) = v->value;
	} else if (*v->labels && g_str_equal(v->name, VALUE_CPU)) {
		struct share *s = find_share(d, v->labels);
		s->sums.cpu_ns = v->value;
		s->is_whole = true;
	}
}

static void add_event(struct divider *d, const struct slot_event *e)
{
	g_autofree char *text = g_strconcat(FLEET_EVENT_PREFIX, e->kind, NULL);
	const char *name = g_intern_string(text);
	++*find_amount(find_share(d, ""), name);
	if (!*e->labels)
		return;
	struct share *s = find_share(d, e->labels);
	++*find_amount(s, name);
	/* A restart in the same slot has the same labels, and may have a level of its own. */
	if (g_str_equal(e->kind, EVENT_EXIT))
		s->has_ended = true;
	else if (g_str_equal(e->kind, EVENT_START))
		s->has_ended = false;
}

GArray *fleet_shares_divide(const struct slot_tables *tables, const struct slot *slot)
{
	g_autoptr(GHashTable) indexes = g_hash_table_new(g_str_hash, g_str_equal);
	struct divider d = {g_array_new(FALSE, FALSE, sizeof(struct share)), indexes};
	g_array_set_clear_func(d.shares, share_clear);
	for (guint i = 0; i < slot->samples->len; i++)
		add_sample(&d, tables, &g_array_index(slot->samples, struct slot_sample, i));
	for (size_t i = 0; i < slot_n_values(slot->values); i++)
		add_value(&d, slot_value(slot->values, i));
	for (size_t i = 0; i < slot_n_events(slot->values); i++)
		add_event(&d, slot_event(slot->values, i));
	for (guint i = 0; i < d.shares->len; i++)
		if (g_array_index(d.shares, struct share, i).has_ended)
			*find_amount(&g_array_index(d.shares, struct share, i), VALUE_RSS) = 0;
	return d.shares;
}
