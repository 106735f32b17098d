/* Adds up a pack's slots into runs. A host's slot has hundreds of values, and a day's timeline
 * makes a run of each slot, so the work for a value is a few array lookups and no string is touched
 * after the first slot that has it. */
#include "store/pack/pack_parts.h"
#include "store/slot/labels.h"
#include "store/slot/value_names.h"

enum role {
	ROLE_OTHER,
	ROLE_CPU,
	ROLE_SAMPLES
};

/* `place` is an index into the sums' values or cpu, plus one. It is stale if it lies before the
 * current run. */
struct series_state {
	uint32_t place;
	enum role role;
};

/* What is kept for each string that serves as labels. */
struct labels_state {
	uint32_t place;
	uint32_t leader; /* The first labels of the same service, or 0 until that is looked up. */
	/* These describe the current slot. Only a leader has service_ns. */
	bool is_listed, has_cpu;
	uint64_t cpu_ns, service_ns;
	uint64_t peak; /* A leader's, in the current run. */
};

struct summer {
	struct pack_sums *sums;
	const struct slot_summary *summaries;
	struct values_reader *reader; /* Borrowed. NULL if no slot has values. */
	struct series_state *series;
	struct labels_state *labels;
	uint32_t *listed; /* The labels that have CPU time in the current slot. */
	size_t n_listed;
	GHashTable *leaders; /* By the service's name. */
};

struct slot_summary sums_first_slot(const struct sums_run *run)
{
	return (struct slot_summary){run->summary.number, run->summary.start_wall_ns,
				     run->first_duration_ns};
}

struct slot_summary sums_last_slot(const struct sums_run *run)
{
	const struct slot_summary *s = &run->summary;
	return (struct slot_summary){s->number + s->n_more_slots,
				     (int64_t)((uint64_t)s->start_wall_ns + run->last_offset_ns),
				     run->last_duration_ns};
}

int64_t sums_step_of(const struct slot_summary *slot, int64_t step_ns)
{
	int64_t middle_ns = (int64_t)((uint64_t)slot->start_wall_ns + slot->duration_ns / 2);
	int64_t rest_ns = middle_ns % step_ns;
	return (int64_t)((uint64_t)middle_ns -
			 (uint64_t)(rest_ns < 0 ? rest_ns + step_ns : rest_ns));
}

double sums_gap_ns(const struct slot_summary *before, const struct slot_summary *after)
{
	double gap_ns = (double)after->start_wall_ns - (double)before->start_wall_ns -
			(double)before->duration_ns;
	return ABS(gap_ns) > (double)MAX(before->duration_ns, after->duration_ns) / 2 ? gap_ns : 0;
}

uint64_t sums_rate(uint64_t cpu_ns, uint64_t duration_ns)
{
	double rate = duration_ns ? SUMS_ONE_CORE * (double)cpu_ns / (double)duration_ns : 0;
	return (uint64_t)MIN(rate + 0.5, 0x1p62);
}

static enum role role_of(const struct pack_sums *sums, const struct sums_series *series)
{
	const char *name = sums_string(sums, series->name);
	if (!series->labels || series->is_level)
		return ROLE_OTHER;
	return g_str_equal(name, VALUE_CPU)       ? ROLE_CPU
	       : g_str_equal(name, VALUE_SAMPLES) ? ROLE_SAMPLES
						  : ROLE_OTHER;
}

struct summer *summer_of_parts(const struct pack_label *label, const struct slot_summary *summaries,
			       struct values_reader *reader)
{
	struct pack_sums *sums = pack_sums_new(reader ? &reader->names : NULL);
	sums->label = *label;
	struct summer *s = g_new(struct summer, 1);
	*s = (struct summer){sums,
			     summaries,
			     reader,
			     g_new(struct series_state, sums->series->len),
			     g_new0(struct labels_state, sums->strings->len),
			     g_new(uint32_t, sums->strings->len),
			     .leaders =
				     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
	for (guint i = 0; i < sums->series->len; i++)
		s->series[i] = (struct series_state){0, role_of(sums, sums_series(sums, i))};
	return s;
}

void summer_free(struct summer *s)
{
	if (!s)
		return;
	pack_sums_free(s->sums);
	g_free(s->series);
	g_free(s->labels);
	g_free(s->listed);
	g_hash_table_unref(s->leaders);
	g_free(s);
}

struct pack_sums *summer_sums(struct summer *s)
{
	return s->sums;
}

static struct labels_state *leader_of(struct summer *s, uint32_t labels)
{
	struct labels_state *state = &s->labels[labels];
	if (!state->leader) {
		char *name =
			labels_get(sums_string(s->sums, labels), LABEL_SERVICE) ?: g_strdup("");
		state->leader = GPOINTER_TO_UINT(g_hash_table_lookup(s->leaders, name)) ?: labels;
		g_hash_table_insert(s->leaders, name, GUINT_TO_POINTER(state->leader));
	}
	return &s->labels[state->leader];
}

static void note_cpu(struct summer *s, uint32_t labels, bool is_counted, uint64_t cpu_ns)
{
	struct labels_state *state = &s->labels[labels];
	if (!state->is_listed)
		s->listed[s->n_listed++] = labels;
	if (is_counted || !state->has_cpu)
		state->cpu_ns = cpu_ns;
	state->is_listed = true;
	state->has_cpu |= is_counted;
}

static void add_cpu(struct summer *s, const struct sums_run *run, const struct slot_summary *slot)
{
	GArray *all = s->sums->cpu;
	for (size_t i = 0; i < s->n_listed; i++) {
		struct labels_state *state = &s->labels[s->listed[i]];
		if (state->place <= run->cpu.first) {
			g_array_append_vals(all, &(struct sums_cpu){s->listed[i]}, 1);
			state->place = all->len;
		}
		g_array_index(all, struct sums_cpu, state->place - 1).cpu_ns += state->cpu_ns;
		leader_of(s, s->listed[i])->service_ns += state->cpu_ns;
		state->is_listed = state->has_cpu = false;
	}
	for (; s->n_listed; s->n_listed--) {
		struct labels_state *leader = leader_of(s, s->listed[s->n_listed - 1]);
		leader->peak = MAX(leader->peak, sums_rate(leader->service_ns, slot->duration_ns));
		leader->service_ns = 0;
	}
}

static void add_values(struct summer *s, const struct sums_run *run, size_t index, uint32_t nth)
{
	struct pack_sums *sums = s->sums;
	const struct slot_summary *slot = &s->summaries[index];
	const struct values_reader *r = s->reader;
	values_reader_read(s->reader, index);
	guint n_values = sums->values->len;
	struct sums_value *values =
		(struct sums_value *)g_array_set_size(sums->values, n_values + r->values->len)
			->data;
	for (guint i = 0; i < r->values->len; i++) {
		const struct sums_value *v = &g_array_index(r->values, struct sums_value, i);
		const struct sums_series *series = sums_series(sums, v->series);
		struct series_state *state = &s->series[v->series];
		if (state->place <= run->values.first) {
			values[n_values] = (struct sums_value){v->series};
			state->place = ++n_values;
		}
		struct sums_value *sum = &values[state->place - 1];
		if (series->is_level)
			*sum = (struct sums_value){v->series, nth, v->value,
						   MAX(sum->largest, v->value)};
		else
			sum->value += v->value;
		if (state->role != ROLE_OTHER)
			note_cpu(s, series->labels, state->role == ROLE_CPU,
				 v->value * (state->role == ROLE_CPU ? 1 : slot->period_ns));
	}
	g_array_set_size(sums->values, n_values);
	add_cpu(s, run, slot);
	for (guint i = 0; i < r->events->len; i++) {
		struct sums_event event = g_array_index(r->events, struct sums_event, i);
		event.slot = nth;
		event.slot_offset_ns =
			(uint64_t)slot->start_wall_ns - (uint64_t)run->summary.start_wall_ns;
		g_array_append_val(sums->events, event);
	}
}

static bool continues_run(const struct slot_summary *a, const struct slot_summary *b)
{
	return b->number == a->number + 1 && sums_gap_ns(a, b) == 0 &&
	       b->start_wall_ns >= a->start_wall_ns &&
	       slot_summary_end_ns(b) >= slot_summary_end_ns(a) &&
	       sums_step_of(a, SUMS_GRID_NS) == sums_step_of(b, SUMS_GRID_NS) &&
	       a->period_ns == b->period_ns && a->host_weight == b->host_weight &&
	       a->wait_period_ns == b->wait_period_ns && !a->active_ns == !b->active_ns &&
	       !a->paused_ns == !b->paused_ns && a->selector == b->selector;
}

static void finish_run(struct summer *s, struct sums_run *run)
{
	struct pack_sums *sums = s->sums;
	run->values.end = sums->values->len;
	run->cpu.end = sums->cpu->len;
	run->events.end = sums->events->len;
	struct sums_cpu *cpu = (struct sums_cpu *)sums->cpu->data;
	for (uint32_t i = run->cpu.first; i < run->cpu.end; i++)
		cpu[i].service_peak = leader_of(s, cpu[i].labels)->peak;
	for (uint32_t i = run->cpu.first; i < run->cpu.end; i++)
		leader_of(s, cpu[i].labels)->peak = 0;
	g_array_append_vals(sums->runs, run, 1);
}

size_t summer_add_run(struct summer *s, size_t first, size_t end)
{
	const struct slot_summary *slots = s->summaries;
	struct sums_run run = {slots[first], slots[first].duration_ns,
			       .values.first = s->sums->values->len, .cpu.first = s->sums->cpu->len,
			       .events.first = s->sums->events->len};
	size_t i = first;
	do {
		if (i > first)
			slot_summary_add(&run.summary, &slots[i]);
		run.peak = MAX(run.peak, sums_rate(slots[i].cpu_ns, slots[i].duration_ns));
		if (s->reader)
			add_values(s, &run, i, i - first);
	} while (++i < end && continues_run(&slots[i - 1], &slots[i]));
	run.summary.n_more_slots = i - 1 - first;
	run.last_offset_ns = (uint64_t)slots[i - 1].start_wall_ns - slots[first].start_wall_ns;
	run.last_duration_ns = slots[i - 1].duration_ns;
	finish_run(s, &run);
	return i;
}

void summer_forget_runs(struct summer *s)
{
	struct pack_sums *sums = s->sums;
	for (guint i = 0; i < sums->values->len; i++)
		s->series[g_array_index(sums->values, struct sums_value, i).series].place = 0;
	for (guint i = 0; i < sums->cpu->len; i++)
		s->labels[g_array_index(sums->cpu, struct sums_cpu, i).labels].place = 0;
	sums->runs->len = sums->values->len = sums->cpu->len = sums->events->len = 0;
}
