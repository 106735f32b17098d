#include "query/scope/census.h"

#include "query/read/scan.h"
#include "store/slot/labels.h"
#include "store/slot/value_names.h"

struct taker {
	struct census *census;
	const char *until_service;
	bool is_done, has_several_selectors;
	uint64_t selector;
	/* These describe the current pack. */
	struct period period;
	bool is_unbroken, has_samples;
};

static void free_labels(void *labels)
{
	g_free(((struct census_labels *)labels)->labels);
	g_free(labels);
}

static void note_labels(void *taker, const char *labels, bool has_cpu)
{
	struct taker *t = taker;
	struct census_labels *l = g_hash_table_lookup(t->census->by_text, labels);
	if (!l) {
		l = g_new(struct census_labels, 1);
		*l = (struct census_labels){g_strdup(labels), .seen = t->period};
		g_ptr_array_add(t->census->labels, l);
		g_hash_table_insert(t->census->by_text, l->labels, l);
		g_autofree char *service = labels_get(labels, LABEL_SERVICE);
		t->is_done |= service && g_strcmp0(service, t->until_service) == 0;
	}
	l->is_whole |= has_cpu;
	l->seen.start_ns = MIN(l->seen.start_ns, t->period.start_ns);
	l->seen.end_ns = MAX(l->seen.end_ns, t->period.end_ns);
}

static size_t entry_of(const struct source *source, uint64_t number)
{
	size_t low = 0, high = source_n_entries(source) - 1;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (source_entry(source, middle)->last_slot < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int census_list_labels(const struct pack_sums *names, census_labels_visitor *visit, void *context)
{
	int n = 0;
	/* The labels of events are known only as strings. Every set of labels has a service. */
	for (guint i = 0; i < names->strings->len; i++) {
		const char *string = sums_string(names, i);
		if (g_str_has_prefix(string, LABEL_SERVICE "=") ||
		    strstr(string, "&" LABEL_SERVICE "=")) {
			visit(context, string, false);
			n++;
		}
	}
	for (guint i = 0; i < names->series->len; i++) {
		const struct sums_series *s = sums_series(names, i);
		if (s->labels && g_str_equal(sums_string(names, s->name), VALUE_CPU))
			visit(context, sums_string(names, s->labels), true);
	}
	return n;
}

static void note_selector(struct taker *t, const struct slot_summary *s)
{
	t->has_several_selectors |= s->selector && t->selector && s->selector != t->selector;
	t->selector = s->selector ?: t->selector;
}

/* Notes a slot, or a run of slots from `first` to `last` that add up to `sum`. */
static void note_slots(struct taker *t, const struct slot_summary *sum,
		       const struct slot_summary *first, const struct slot_summary *last)
{
	struct census *c = t->census;
	c->oldest = c->n_slots ? c->oldest : *first;
	bool follows_gap = t->period.end_ns != INT64_MIN && sums_gap_ns(&c->newest, first) != 0;
	c->newest = *last;
	c->period_ns = sum->period_ns;
	c->n_slots += 1 + sum->n_more_slots;
	c->has_waits |= sum->wait_period_ns > 0;
	c->longest_ns = MAX(c->longest_ns, MAX(first->duration_ns, last->duration_ns));
	t->is_unbroken &= !follows_gap && !sum->paused_ns;
	t->period.start_ns = MIN(t->period.start_ns, first->start_wall_ns);
	t->period.end_ns = MAX(t->period.end_ns, slot_summary_end_ns(last));
	t->has_samples |= sum->n_samples || sum->runnable_ns || sum->blocked_ns;
}

static void start_pack(struct taker *t, const struct pack_label *label)
{
	t->census->host = t->census->host ?: g_strdup(label->host);
	t->period = (struct period){INT64_MAX, INT64_MIN};
	t->is_unbroken = true;
	t->has_samples = false;
}

static void end_pack(struct taker *t, const struct pack_sums *names)
{
	struct census *c = t->census;
	struct census_pack pack = {t->period, entry_of(c->source, c->newest.number),
				   t->is_unbroken};
	g_array_append_val(c->packs, pack);
	if (!census_list_labels(names, note_labels, t) && t->has_samples)
		note_labels(t, "", false);
}

static bool note_sums(void *taker, const struct pack_sums *sums, const struct source *source)
{
	start_pack(taker, &sums->label);
	for (guint i = 0; i < sums->runs->len; i++) {
		const struct sums_run *run = sums_run(sums, i);
		struct slot_summary first = sums_first_slot(run), last = sums_last_slot(run);
		note_selector(taker, &run->summary);
		note_slots(taker, &run->summary, &first, &last);
	}
	end_pack(taker, sums);
	return true;
}

static int note_pack(void *taker, const struct source *source, struct pack *pack, size_t first,
		     size_t end)
{
	auto_free(pack_sums) names = NULL;
	int r = pack_value_names(pack, &names);
	if (r < 0)
		return r;
	start_pack(taker, pack_label(pack));
	/* The names are those of the whole pack. */
	for (size_t i = 0; i < pack_n_slots(pack); i++)
		note_selector(taker, pack_summary(pack, i));
	for (size_t i = first; i < end; i++)
		note_slots(taker, pack_summary(pack, i), pack_summary(pack, i),
			   pack_summary(pack, i));
	end_pack(taker, names);
	return 0;
}

static int compare_starts(const void *left, const void *right)
{
	const struct census_pack *a = left, *b = right;
	return (a->period.start_ns > b->period.start_ns) -
	       (a->period.start_ns < b->period.start_ns);
}

struct census *census_take(const struct source *source, const struct range *range,
			   const char *until_service)
{
	struct census *c = g_new(struct census, 1);
	*c = (struct census){.source = source,
			     .by_text = g_hash_table_new(g_str_hash, g_str_equal),
			     .labels = g_ptr_array_new_with_free_func(free_labels),
			     .packs = g_array_new(FALSE, FALSE, sizeof(struct census_pack))};
	struct taker t = {c, until_service};
	scan_quietly(source, range, &(struct scan_visitor){note_pack, &t, note_sums, &t.is_done});
	g_array_sort(c->packs, compare_starts);
	for (guint i = 0; i < c->labels->len && t.has_several_selectors; i++)
		((struct census_labels *)c->labels->pdata[i])->is_whole = false;
	return c;
}

void census_free(struct census *c)
{
	if (!c)
		return;
	g_hash_table_unref(c->by_text);
	g_ptr_array_unref(c->labels);
	g_array_unref(c->packs);
	g_free(c->host);
	g_free(c);
}

static int find_active(void *was_active, const struct source *source, struct pack *pack,
		       size_t first, size_t end)
{
	while (first < end && !pack_summary(pack, first)->active_ns)
		first++;
	*(bool *)was_active = first < end;
	return 0;
}

bool census_was_active(const struct source *source, const struct range *range)
{
	bool was_active = false;
	struct range exact = *range;
	exact.n_around = 0;
	scan_quietly(source, &exact,
		     &(struct scan_visitor){find_active, &was_active, .is_done = &was_active});
	return was_active;
}

bool census_is_whole(const struct census *c, const char *labels)
{
	const struct census_labels *l = g_hash_table_lookup(c->by_text, labels);
	return l && l->is_whole;
}

guint census_find_pack(const struct census *c, int64_t wall_ns)
{
	guint low = 0, high = c->packs->len;
	while (low < high) {
		guint middle = low + (high - low) / 2;
		if (census_pack(c, middle)->period.end_ns <= wall_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
