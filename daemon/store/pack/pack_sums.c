/* Encodes and decodes the section of a pack that holds its sums. */
#include "store/pack/pack_parts.h"

#define N_CPU_FIELDS 3
#define N_EVENT_FIELDS 7

#define ITEM(array, type, index) (&g_array_index(array, struct type, index))

struct pack_sums *pack_sums_new(const struct value_names *names)
{
	struct value_names own;
	if (!names)
		value_names_init(&own);
	struct pack_sums *s = g_new(struct pack_sums, 1);
	*s = (struct pack_sums){
		.strings = names ? g_ptr_array_ref(names->strings) : own.strings,
		.series = names ? g_array_ref(names->series) : own.series,
		.runs = g_array_new(FALSE, FALSE, sizeof(struct sums_run)),
		.values = g_array_new(FALSE, FALSE, sizeof(struct sums_value)),
		.cpu = g_array_new(FALSE, FALSE, sizeof(struct sums_cpu)),
		.events = g_array_new(FALSE, FALSE, sizeof(struct sums_event)),
	};
	return s;
}

void pack_sums_free(struct pack_sums *s)
{
	if (!s)
		return;
	g_ptr_array_unref(s->strings);
	g_array_unref(s->series);
	g_array_unref(s->runs);
	g_array_unref(s->values);
	g_array_unref(s->cpu);
	g_array_unref(s->events);
	g_bytes_unref(s->content);
	g_free(s);
}

static void put_run(GByteArray *out, const struct pack_sums *s, const struct sums_run *run)
{
	buffer_varint(out, run->first_duration_ns);
	buffer_varint(out, run->last_offset_ns);
	buffer_varint(out, run->last_duration_ns);
	buffer_varint(out, run->peak);
	buffer_varint(out, run->values.end - run->values.first);
	for (uint32_t i = run->values.first; i < run->values.end; i++) {
		const struct sums_value *value = ITEM(s->values, sums_value, i);
		buffer_varint(out, value->series);
		buffer_varint(out, value->value);
		if (sums_series(s, value->series)->is_level) {
			buffer_varint(out, value->largest);
			buffer_varint(out, value->last_slot);
		}
	}
	buffer_varint(out, run->cpu.end - run->cpu.first);
	for (uint32_t i = run->cpu.first; i < run->cpu.end; i++) {
		const struct sums_cpu *cpu = ITEM(s->cpu, sums_cpu, i);
		buffer_varint(out, cpu->labels);
		buffer_varint(out, cpu->cpu_ns);
		buffer_varint(out, cpu->service_peak);
	}
	buffer_varint(out, run->events.end - run->events.first);
	for (uint32_t i = run->events.first; i < run->events.end; i++) {
		const struct sums_event *event = ITEM(s->events, sums_event, i);
		buffer_varint(out, event->slot);
		buffer_varint(out, event->slot_offset_ns);
		pack_put_event(out, event);
	}
}

void pack_put_sums(GByteArray *out, const struct pack_sums *s)
{
	buffer_string(out, s->label.target);
	buffer_string(out, s->label.host);
	g_autofree struct slot_summary *summaries = g_new(struct slot_summary, s->runs->len);
	for (guint i = 0; i < s->runs->len; i++)
		summaries[i] = sums_run(s, i)->summary;
	pack_put_summaries(out, summaries, s->runs->len);
	value_names_put(out, &(struct value_names){s->strings, s->series});
	for (guint i = 0; i < s->runs->len; i++)
		put_run(out, s, sums_run(s, i));
}

/* Reads a count, and makes room for that many more entries at the end of the array. */
static struct sums_span take_span(struct cursor *c, GArray *array, size_t min_size)
{
	struct sums_span span = {array->len, array->len + pack_take_count(c, min_size)};
	g_array_set_size(array, span.end);
	return span;
}

static void take_run(struct cursor *c, struct pack_sums *s, struct sums_run *run)
{
	uint64_t n_slots = 1 + pack_check_below(c, run->summary.n_more_slots, PACK_MAX_SLOTS);
	run->first_duration_ns = cursor_varint(c);
	run->last_offset_ns = cursor_varint(c);
	run->last_duration_ns = cursor_varint(c);
	run->peak = cursor_varint(c);
	run->values = take_span(c, s->values, 2);
	for (uint32_t i = run->values.first; i < run->values.end; i++) {
		struct sums_value *value = ITEM(s->values, sums_value, i);
		*value = (struct sums_value){pack_take_index(c, s->series->len)};
		value->value = cursor_varint(c);
		if (!cursor_failed(c) && sums_series(s, value->series)->is_level) {
			value->largest = cursor_varint(c);
			value->last_slot = pack_take_index(c, n_slots);
		}
	}
	run->cpu = take_span(c, s->cpu, N_CPU_FIELDS);
	for (uint32_t i = run->cpu.first; i < run->cpu.end; i++) {
		struct sums_cpu *cpu = ITEM(s->cpu, sums_cpu, i);
		cpu->labels = pack_take_index(c, s->strings->len);
		cpu->cpu_ns = cursor_varint(c);
		cpu->service_peak = cursor_varint(c);
	}
	run->events = take_span(c, s->events, N_EVENT_FIELDS);
	for (uint32_t i = run->events.first; i < run->events.end; i++) {
		uint32_t slot = pack_take_index(c, n_slots);
		uint64_t slot_offset_ns = cursor_varint(c);
		*ITEM(s->events, sums_event, i) = pack_take_event(c, s->strings->len);
		ITEM(s->events, sums_event, i)->slot = slot;
		ITEM(s->events, sums_event, i)->slot_offset_ns = slot_offset_ns;
	}
}

int pack_take_sums(GBytes *content, struct pack_sums **ret)
{
	auto_free(pack_sums) s = pack_sums_new(NULL);
	s->content = g_bytes_ref(content);
	struct cursor c = cursor_of_bytes(content);
	s->label.target = cursor_string(&c);
	s->label.host = cursor_string(&c);
	g_autofree struct slot_summary *summaries = NULL;
	g_autofree uint64_t *unread = NULL;
	size_t n_runs;
	int r = pack_take_summaries(&c, &summaries, &n_runs, &unread);
	if (r < 0)
		return r;
	value_names_take(&c, &(struct value_names){s->strings, s->series});
	for (size_t i = 0; i < n_runs && !cursor_failed(&c); i++) {
		struct sums_run run = {summaries[i]};
		take_run(&c, s, &run);
		uint64_t last = sums_last_slot(&run).number;
		if (last < run.summary.number ||
		    (i + 1 < n_runs && last >= summaries[i + 1].number))
			return -EBADMSG;
		g_array_append_val(s->runs, run);
	}
	if (cursor_failed(&c))
		return -EBADMSG;
	*ret = g_steal_pointer(&s);
	return 0;
}
