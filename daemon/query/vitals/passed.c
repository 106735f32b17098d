#include "query/vitals/passed.h"

#include "query/load/load.h"
#include "query/scope/tally.h"

struct entry {
	guint source;
	uint64_t number;
	struct instance *instance;
	uint64_t amounts[FIRST_VITAL];
};

struct passed {
	GPtrArray *sources;
	struct roster *roster;
	enum measure measure;
	GArray *entries; /* In order of sources and slots. */
	guint next;
	struct entry last;    /* The slot that was loaded last. */
	GPtrArray *by_thread; /* The instance of each thread of the current pack, or NULL. */
};

static struct entry *entry_for(struct passed *p, guint first, const struct entry *like)
{
	guint i = first;
	while (i < p->entries->len &&
	       g_array_index(p->entries, struct entry, i).instance != like->instance)
		i++;
	if (i == p->entries->len)
		g_array_append_vals(p->entries, like, 1);
	return &g_array_index(p->entries, struct entry, i);
}

static void take_slot(void *passed, const struct loaded_slot *loaded)
{
	struct passed *p = passed;
	const struct slot_tables *tables = loaded->tables;
	if (loaded->has_new_tables)
		g_ptr_array_set_size(p->by_thread, 0);
	g_ptr_array_set_size(p->by_thread, (int)tables->threads.n_items);
	struct entry like = {.number = loaded->slot->summary.number};
	g_ptr_array_find(p->sources, loaded->source, &like.source);
	if (like.source < p->last.source ||
	    (like.source == p->last.source && like.number <= p->last.number))
		g_array_set_size(p->entries, 0); /* The loader has begun another pass. */
	p->last = like;
	guint first = p->entries->len;
	for (guint i = 0; i < loaded->slot->samples->len; i++) {
		const struct slot_sample *s =
			&g_array_index(loaded->slot->samples, struct slot_sample, i);
		const char *labels = slot_string(tables, slot_thread(tables, s->thread)->labels);
		like.instance = p->by_thread->pdata[s->thread] ?: roster_find(p->roster, labels);
		p->by_thread->pdata[s->thread] = like.instance;
		struct tally t = {0};
		tally_add_sample(&t, tables, s);
		uint64_t *amounts = entry_for(p, first, &like)->amounts;
		amounts[AMOUNT_CPU] += t.cpu_ns;
		amounts[AMOUNT_SAMPLES] +=
			measure_counts(p->measure, s->kind) ? slot_sample_count(s) : 0;
		amounts[AMOUNT_TRUNCATED] += t.n_truncated;
		amounts[AMOUNT_RUNNABLE] += t.runnable_ns;
		amounts[AMOUNT_BLOCKED] += t.blocked_ns;
	}
}

int passed_load(GPtrArray *sources, const struct request *request, struct roster *roster,
		struct reply *reply, struct passed **ret)
{
	auto_free(passed) p = g_new(struct passed, 1);
	*p = (struct passed){sources, roster, request->filter.measure,
			     g_array_new(FALSE, FALSE, sizeof(struct entry)),
			     .by_thread = g_ptr_array_new()};
	struct request of_all_kinds = *request;
	of_all_kinds.filter.measure = MEASURE_WALL;
	auto_free(profile) profile = NULL;
	int r = load_profile_and_tell(sources, &of_all_kinds, LOAD_STACKS, reply,
				      &(struct load_listener){take_slot, p, true}, &profile);
	if (r == 0)
		*ret = g_steal_pointer(&p);
	return r;
}

void passed_free(struct passed *p)
{
	if (!p)
		return;
	g_array_unref(p->entries);
	g_ptr_array_unref(p->by_thread);
	g_free(p);
}

void passed_apply(struct passed *p, const struct source *source, uint64_t number)
{
	struct roster *r = p->roster;
	for (guint i = 0; i < r->in_run->len; i++)
		memset(((struct instance *)r->in_run->pdata[i])->part.usage.amounts, 0,
		       sizeof(uint64_t[FIRST_VITAL]));
	guint index = 0;
	g_ptr_array_find(p->sources, source, &index);
	for (; p->next < p->entries->len; p->next++) {
		const struct entry *e = &g_array_index(p->entries, struct entry, p->next);
		if (e->source > index || (e->source == index && e->number > number))
			break;
		if (e->source < index || e->number < number)
			continue;
		struct part *part = roster_part(r, e->instance);
		memcpy(part->usage.amounts, e->amounts, sizeof(e->amounts));
		part->counts = true;
	}
}
