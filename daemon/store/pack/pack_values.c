/* Encodes and decodes the named values and the events of a pack's slots. The section has its own
 * string table, and describes each series once. A value is stored as its difference from the
 * previous value of its series, which is small for a level. */
#include "store/pack/pack_parts.h"

#define SERIES_IS_LEVEL 1
#define N_SERIES_FIELDS 4
#define N_EVENT_FIELDS 5
/* A decoded slot gets its own copy of its strings. These limits keep a small file from using up
 * memory. */
#define MAX_STRING_BYTES 4096
#define MAX_SLOT_BYTES (16 << 20)
#define ENTRY_BYTES 40

void value_names_init(struct value_names *n)
{
	*n = (struct value_names){g_ptr_array_new(),
				  g_array_new(FALSE, FALSE, sizeof(struct sums_series))};
	g_ptr_array_add(n->strings, "");
}

void value_names_put(GByteArray *out, const struct value_names *n)
{
	buffer_varint(out, n->strings->len - 1);
	for (guint i = 1; i < n->strings->len; i++)
		buffer_string(out, n->strings->pdata[i]);
	buffer_varint(out, n->series->len);
	for (guint i = 0; i < n->series->len; i++) {
		const struct sums_series *series = &g_array_index(n->series, struct sums_series, i);
		buffer_varint(out, series->labels);
		buffer_varint(out, series->name);
		buffer_varint(out, series->unit);
		buffer_varint(out, series->is_level ? SERIES_IS_LEVEL : 0);
	}
}

void value_names_take(struct cursor *c, const struct value_names *n)
{
	for (uint32_t left = pack_take_count(c, 1); left > 0 && !cursor_failed(c); left--) {
		const char *string = cursor_string(c);
		pack_check_below(c, strlen(string), MAX_STRING_BYTES + 1);
		g_ptr_array_add(n->strings, (char *)string);
	}
	g_array_set_size(n->series, pack_take_count(c, N_SERIES_FIELDS));
	for (guint i = 0; i < n->series->len; i++) {
		struct sums_series *series = &g_array_index(n->series, struct sums_series, i);
		series->labels = pack_take_index(c, n->strings->len);
		series->name = pack_take_index(c, n->strings->len);
		series->unit = pack_take_index(c, n->strings->len);
		series->is_level = cursor_varint(c) & SERIES_IS_LEVEL;
	}
}

void pack_put_event(GByteArray *out, const struct sums_event *event)
{
	buffer_varint(out, event->labels);
	buffer_varint(out, event->kind);
	buffer_varint(out, event->details);
	buffer_varint(out, event->time_ns);
	buffer_varint(out, event->pid);
}

struct sums_event pack_take_event(struct cursor *c, uint32_t n_strings)
{
	struct sums_event event = {pack_take_index(c, n_strings)};
	event.kind = pack_take_index(c, n_strings);
	event.details = pack_take_index(c, n_strings);
	event.time_ns = cursor_varint(c);
	event.pid = pack_check_below(c, cursor_varint(c), UINT64_C(1) << 32);
	return event;
}

struct series_key {
	uint32_t labels, name, unit, is_level;
};

struct values_writer {
	struct slot_tables *strings; /* Only its strings are used. */
	struct intern keys;
	GArray *series;      /* struct sums_series, for each key. */
	GArray *last_values; /* uint64_t, likewise. */
	GByteArray *slots;
	bool has_any;
};

struct values_writer *values_writer_new(void)
{
	struct values_writer *w = g_new(struct values_writer, 1);
	*w = (struct values_writer){slot_tables_new(), INTERN_INIT(struct series_key),
				    g_array_new(FALSE, FALSE, sizeof(struct sums_series)),
				    g_array_new(FALSE, TRUE, sizeof(uint64_t)), g_byte_array_new()};
	return w;
}

void values_writer_free(struct values_writer *w)
{
	if (!w)
		return;
	slot_tables_free(w->strings);
	intern_clear(&w->keys);
	g_array_unref(w->series);
	g_array_unref(w->last_values);
	g_byte_array_unref(w->slots);
	g_free(w);
}

size_t values_writer_bytes(const struct values_writer *w)
{
	return w->strings->string_bytes + 2 * intern_bytes(&w->keys) + w->slots->len;
}

static uint32_t add_string(struct values_writer *w, const char *string)
{
	g_autofree char *cut =
		strlen(string) > MAX_STRING_BYTES ? g_strndup(string, MAX_STRING_BYTES) : NULL;
	return slot_add_string(w->strings, cut ?: string);
}

static uint32_t add_series(struct values_writer *w, const struct slot_value *value)
{
	struct series_key key = {add_string(w, value->labels), .is_level = value->is_level};
	key.name = add_string(w, value->name);
	key.unit = add_string(w, value->unit);
	uint32_t index = intern_add(&w->keys, &key);
	if (index == w->series->len) {
		struct sums_series series = {key.labels, key.name, key.unit, value->is_level};
		g_array_append_val(w->series, series);
		g_array_set_size(w->last_values, w->series->len);
	}
	return index;
}

void values_writer_add(struct values_writer *w, const struct slot_values *v)
{
	w->has_any |= v != NULL;
	buffer_varint(w->slots, slot_n_values(v));
	for (size_t i = 0; i < slot_n_values(v); i++) {
		const struct slot_value *value = slot_value(v, i);
		uint32_t index = add_series(w, value);
		uint64_t *last = &g_array_index(w->last_values, uint64_t, index);
		buffer_varint(w->slots, index);
		buffer_svarint(w->slots, (int64_t)(value->value - *last));
		*last = value->value;
	}

	buffer_varint(w->slots, slot_n_events(v));
	for (size_t i = 0; i < slot_n_events(v); i++) {
		const struct slot_event *event = slot_event(v, i);
		struct sums_event stored = {add_string(w, event->labels), .pid = event->pid,
					    .time_ns = event->time_ns};
		stored.kind = add_string(w, event->kind);
		stored.details = add_string(w, event->details);
		pack_put_event(w->slots, &stored);
	}
}

void values_writer_put(GByteArray *out, const struct values_writer *w)
{
	if (!w->has_any)
		return;
	value_names_put(out, &(struct value_names){w->strings->strings, w->series});
	buffer_bytes(out, w->slots->data, w->slots->len);
}

/* Decodes the next slot into r->values and r->events. Fails the cursor if the slot is damaged or
 * too large. */
static void take_slot(struct values_reader *r)
{
	/* A copy of the cursor lets the compiler keep it in registers. */
	struct cursor c = r->rest;
	const uint32_t *lengths = r->string_lengths;
	uint32_t n = pack_check_below(&c, pack_take_count(&c, 2), MAX_SLOT_BYTES / ENTRY_BYTES);
	struct sums_value *values = (struct sums_value *)g_array_set_size(r->values, n)->data;
	uint32_t n_series = r->names.series->len;
	size_t bytes = 0;
	for (uint32_t i = 0; i < n; i++) {
		uint32_t index = pack_take_index(&c, n_series);
		uint64_t difference = (uint64_t)cursor_svarint(&c);
		if (cursor_failed(&c))
			break;
		values[i].series = index;
		values[i].value = r->series[index].value += difference;
		bytes += r->series[index].bytes;
	}
	n = pack_check_below(&c, pack_take_count(&c, N_EVENT_FIELDS), MAX_SLOT_BYTES / ENTRY_BYTES);
	g_array_set_size(r->events, n);
	for (uint32_t i = 0; i < n; i++) {
		struct sums_event e = pack_take_event(&c, r->names.strings->len);
		g_array_index(r->events, struct sums_event, i) = e;
		bytes += ENTRY_BYTES + lengths[e.labels] + lengths[e.kind] + lengths[e.details];
	}
	pack_check_below(&c, bytes, MAX_SLOT_BYTES + 1);
	r->rest = c;
	r->next_index++;
}

int values_reader_open(GBytes *content, size_t n_slots, struct values_reader **ret)
{
	auto_free(values_reader) r = g_new(struct values_reader, 1);
	*r = (struct values_reader){.values = g_array_new(FALSE, FALSE, sizeof(struct sums_value)),
				    .events = g_array_new(FALSE, FALSE, sizeof(struct sums_event)),
				    .content = g_bytes_ref(content),
				    .rest = cursor_of_bytes(content)};
	value_names_init(&r->names);
	value_names_take(&r->rest, &r->names);
	if (cursor_failed(&r->rest))
		return -EBADMSG;
	uint32_t *lengths = r->string_lengths = g_new(uint32_t, r->names.strings->len);
	for (guint i = 0; i < r->names.strings->len; i++)
		lengths[i] = strlen(r->names.strings->pdata[i]);
	r->series = g_new0(struct series_reading, r->names.series->len);
	for (guint i = 0; i < r->names.series->len; i++) {
		struct sums_series s = g_array_index(r->names.series, struct sums_series, i);
		r->series[i].bytes =
			ENTRY_BYTES + lengths[s.labels] + lengths[s.name] + lengths[s.unit];
	}

	/* Check all slots now, so that no report counts some and then finds the section damaged. */
	r->first = r->rest;
	while (r->next_index < n_slots && !cursor_failed(&r->rest))
		take_slot(r);
	if (cursor_failed(&r->rest))
		return -EBADMSG;
	*ret = g_steal_pointer(&r);
	return 0;
}

void values_reader_free(struct values_reader *r)
{
	if (!r)
		return;
	g_bytes_unref(r->content);
	g_ptr_array_unref(r->names.strings);
	g_array_unref(r->names.series);
	g_array_unref(r->values);
	g_array_unref(r->events);
	g_free(r->string_lengths);
	g_free(r->series);
	g_free(r);
}

void values_reader_read(struct values_reader *r, size_t index)
{
	if (index + 1 < r->next_index) {
		for (guint i = 0; i < r->names.series->len; i++)
			r->series[i].value = 0;
		r->rest = r->first;
		r->next_index = 0;
	}
	while (r->next_index <= index)
		take_slot(r);
}

void values_reader_take(struct values_reader *r, size_t index, pack_labels_fn *wants, void *context,
			struct slot_values **ret)
{
	values_reader_read(r, index);
	const char *const *strings = (const char *const *)r->names.strings->pdata;
	for (guint i = 0; i < r->values->len; i++) {
		const struct sums_value *v = &g_array_index(r->values, struct sums_value, i);
		struct sums_series s =
			g_array_index(r->names.series, struct sums_series, v->series);
		struct series_reading *series = &r->series[v->series];
		if (wants && !series->is_judged)
			series->is_wanted = !s.labels || wants(context, strings[s.labels]);
		series->is_judged = wants;
		if (wants && !series->is_wanted)
			continue;
		slot_values_put(ret, &(struct slot_value){strings[s.labels], strings[s.name],
							  strings[s.unit], s.is_level, v->value});
	}
	for (guint i = 0; i < r->events->len; i++) {
		const struct sums_event *e = &g_array_index(r->events, struct sums_event, i);
		if (wants && e->labels && !wants(context, strings[e->labels]))
			continue;
		slot_values_add_event(
			ret, &(struct slot_event){strings[e->labels], strings[e->kind],
						  strings[e->details], e->time_ns, e->pid});
	}
}
