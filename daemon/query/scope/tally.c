#include "query/scope/tally.h"

#include "store/slot/value_names.h"

/* Within one slot's values, equal strings have one address. */
static struct tally *tally_for(GArray *tallies, struct intern *seen, const char *labels)
{
	uint32_t index = intern_add(seen, &labels);
	if (index == tallies->len)
		g_array_append_vals(tallies, &(struct tally){labels}, 1);
	return &g_array_index(tallies, struct tally, index);
}

static void add_value(struct tally *t, const struct slot_value *v)
{
	if (g_str_equal(v->name, VALUE_SAMPLES)) {
		t->n_samples = v->value;
	} else if (g_str_equal(v->name, VALUE_CPU)) {
		t->cpu_ns = v->value;
		t->has_cpu = true;
	} else if (g_str_equal(v->name, VALUE_TRUNCATED)) {
		t->n_truncated = v->value;
	} else if (g_str_equal(v->name, VALUE_RUNNABLE)) {
		t->runnable_ns = v->value;
	} else if (g_str_equal(v->name, VALUE_BLOCKED)) {
		t->blocked_ns = v->value;
	}
}

GArray *tallies_of(const struct slot_summary *s, const struct slot_values *values)
{
	GArray *tallies = g_array_new(FALSE, FALSE, sizeof(struct tally));
	struct intern seen = INTERN_INIT(const char *);
	for (size_t i = 0; i < slot_n_values(values); i++)
		if (*slot_value(values, i)->labels)
			add_value(tally_for(tallies, &seen, slot_value(values, i)->labels),
				  slot_value(values, i));
	for (size_t i = 0; i < slot_n_events(values); i++)
		if (*slot_event(values, i)->labels)
			tally_for(tallies, &seen, slot_event(values, i)->labels);
	intern_clear(&seen);

	bool has_samples = false;
	for (guint i = 0; i < tallies->len; i++) {
		struct tally *t = &g_array_index(tallies, struct tally, i);
		if (!t->has_cpu)
			t->cpu_ns = t->n_samples * s->period_ns;
		has_samples |= tally_has_samples(t);
	}
	struct tally all = {"",       s->n_samples, s->n_truncated, s->runnable_ns, s->blocked_ns,
			    s->cpu_ns};
	if (!has_samples && tally_has_samples(&all))
		g_array_append_val(tallies, all);
	return tallies;
}

uint64_t tallies_estimated_ns(const struct slot_summary *s, const struct slot_values *values)
{
	uint64_t counted_ns = 0;
	for (size_t i = 0; i < slot_n_values(values); i++)
		if (g_str_equal(slot_value(values, i)->name, VALUE_CPU))
			counted_ns += slot_value(values, i)->value;
	return s->cpu_ns - MIN(counted_ns, s->cpu_ns);
}

const struct tally *tallies_find(const GArray *tallies, const char *labels)
{
	for (guint i = 0; i < tallies->len; i++)
		if (g_str_equal(g_array_index(tallies, struct tally, i).labels, labels))
			return &g_array_index(tallies, struct tally, i);
	return NULL;
}

void tally_add_sample(struct tally *t, const struct slot_tables *tables,
		      const struct slot_sample *sample)
{
	if (sample->kind == SAMPLE_CPU) {
		t->n_samples += slot_sample_count(sample);
		t->n_truncated += stack_end_is_cut(sample->end) ? slot_sample_count(sample) : 0;
		t->cpu_ns += sample->weight_ns;
	} else if (sample->kind == SAMPLE_WAIT) {
		uint32_t reason =
			sample->node
				? slot_frame(tables, slot_node(tables, sample->node)->frame)->name
				: 0;
		bool is_runnable = g_str_equal(slot_string(tables, reason), WAIT_REASON_RUNNABLE);
		*(is_runnable ? &t->runnable_ns : &t->blocked_ns) += sample->weight_ns;
	}
}
