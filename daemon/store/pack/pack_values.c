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

struct series {
	uint32_t labels, name, unit, flags;
};

struct encoder {
	struct slot_tables *strings; /* Only its strings are used. */
	struct intern series;
	GArray *last_values; /* uint64_t, for each series. */
};

static uint32_t add_string(struct encoder *e, const char *string)
{
	g_autofree char *cut =
		strlen(string) > MAX_STRING_BYTES ? g_strndup(string, MAX_STRING_BYTES) : NULL;
	return slot_add_string(e->strings, cut ?: string);
}

static void put_slot(GByteArray *out, struct encoder *e, const struct slot_values *v)
{
	buffer_varint(out, slot_n_values(v));
	for (size_t i = 0; i < slot_n_values(v); i++) {
		const struct slot_value *value = slot_value(v, i);
		struct series series = {.flags = value->is_level ? SERIES_IS_LEVEL : 0};
		series.labels = add_string(e, value->labels);
		series.name = add_string(e, value->name);
		series.unit = add_string(e, value->unit);
		uint32_t index = intern_add(&e->series, &series);
		uint64_t *last = &g_array_index(g_array_set_size(e->last_values, e->series.n_items),
						uint64_t, index);
		buffer_varint(out, index);
		buffer_svarint(out, (int64_t)(value->value - *last));
		*last = value->value;
	}

	buffer_varint(out, slot_n_events(v));
	for (size_t i = 0; i < slot_n_events(v); i++) {
		const struct slot_event *event = slot_event(v, i);
		buffer_varint(out, add_string(e, event->labels));
		buffer_varint(out, add_string(e, event->kind));
		buffer_varint(out, add_string(e, event->details));
		buffer_varint(out, event->time_ns);
		buffer_varint(out, event->pid);
	}
}

void pack_put_values(GByteArray *out, struct slot *const slots[], size_t n_slots)
{
	size_t first = 0;
	while (first < n_slots && !slots[first]->values)
		first++;
	if (first == n_slots)
		return;

	auto_free(slot_tables) strings = slot_tables_new();
	g_autoptr(GArray) last_values = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	struct encoder e = {strings, INTERN_INIT(struct series), last_values};
	g_autoptr(GByteArray) content = g_byte_array_new();
	for (size_t i = 0; i < n_slots; i++)
		put_slot(content, &e, slots[i]->values);

	buffer_varint(out, strings->strings->len - 1);
	for (uint32_t i = 1; i < strings->strings->len; i++)
		buffer_string(out, slot_string(strings, i));
	buffer_varint(out, e.series.n_items);
	for (uint32_t i = 0; i < e.series.n_items; i++) {
		const struct series *series = (const struct series *)e.series.items + i;
		buffer_varint(out, series->labels);
		buffer_varint(out, series->name);
		buffer_varint(out, series->unit);
		buffer_varint(out, series->flags);
	}
	buffer_bytes(out, content->data, content->len);
	intern_clear(&e.series);
}

struct values_reader {
	GBytes *content; /* The strings point into it. */
	GPtrArray *strings;
	GArray *series;            /* struct slot_value: each series with its latest value. */
	struct cursor first, rest; /* At slot 0, and at the slot `next_index`. */
	size_t next_index;
};

static const char *take_string(struct cursor *c, const GPtrArray *strings)
{
	return strings->pdata[pack_take_index(c, strings->len)];
}

/* Adds the size of a decoded entry to *bytes. Returns false if the slot is damaged or too large. */
static bool count_entry(struct cursor *c, size_t *bytes, const char *a, const char *b,
			const char *d)
{
	*bytes += sizeof(struct slot_value) + strlen(a) + strlen(b) + strlen(d);
	if (*bytes > MAX_SLOT_BYTES)
		cursor_fail(c);
	return !cursor_failed(c);
}

/* Decodes the next slot's values and events into *ret, or passes over them if `ret` is NULL. */
static void take_slot(struct values_reader *r, struct slot_values **ret)
{
	struct cursor *c = &r->rest;
	size_t bytes = 0;
	r->next_index++;
	for (uint32_t n = pack_take_count(c, 2); n > 0; n--) {
		uint32_t index = pack_take_index(c, r->series->len);
		uint64_t difference = (uint64_t)cursor_svarint(c);
		if (cursor_failed(c))
			return;
		struct slot_value *value = &g_array_index(r->series, struct slot_value, index);
		value->value += difference;
		if (count_entry(c, &bytes, value->labels, value->name, value->unit) && ret)
			slot_values_put(ret, value);
	}
	for (uint32_t n = pack_take_count(c, N_EVENT_FIELDS); n > 0 && !cursor_failed(c); n--) {
		struct slot_event event = {take_string(c, r->strings)};
		event.kind = take_string(c, r->strings);
		event.details = take_string(c, r->strings);
		event.time_ns = cursor_varint(c);
		event.pid = pack_check_below(c, cursor_varint(c), UINT64_C(1) << 32);
		if (count_entry(c, &bytes, event.labels, event.kind, event.details) && ret)
			slot_values_add_event(ret, &event);
	}
}

int values_reader_open(GBytes *content, size_t n_slots, struct values_reader **ret)
{
	auto_free(values_reader) r = g_new(struct values_reader, 1);
	*r = (struct values_reader){g_bytes_ref(content), g_ptr_array_new(),
				    g_array_new(FALSE, FALSE, sizeof(struct slot_value)),
				    .rest = cursor_of_bytes(content)};
	struct cursor *c = &r->rest;
	g_ptr_array_add(r->strings, "");
	for (uint32_t n = pack_take_count(c, 2); n > 0; n--) {
		const char *string = cursor_string(c);
		if (cursor_failed(c) || strlen(string) > MAX_STRING_BYTES)
			return -EBADMSG;
		g_ptr_array_add(r->strings, (char *)string);
	}
	for (uint32_t n = pack_take_count(c, N_SERIES_FIELDS); n > 0; n--) {
		struct slot_value described = {take_string(c, r->strings)};
		described.name = take_string(c, r->strings);
		described.unit = take_string(c, r->strings);
		described.is_level = cursor_varint(c) & SERIES_IS_LEVEL;
		g_array_append_val(r->series, described);
	}

	/* Check all slots now, so that no report counts some and then finds the section damaged. */
	r->first = *c;
	while (r->next_index < n_slots && !cursor_failed(c))
		take_slot(r, NULL);
	if (cursor_failed(c))
		return -EBADMSG;
	*ret = g_steal_pointer(&r);
	return 0;
}

void values_reader_free(struct values_reader *r)
{
	if (!r)
		return;
	g_bytes_unref(r->content);
	g_ptr_array_unref(r->strings);
	g_array_unref(r->series);
	g_free(r);
}

void values_reader_take(struct values_reader *r, size_t index, struct slot_values **ret)
{
	if (index < r->next_index) {
		for (guint i = 0; i < r->series->len; i++)
			g_array_index(r->series, struct slot_value, i).value = 0;
		r->rest = r->first;
		r->next_index = 0;
	}
	while (r->next_index < index)
		take_slot(r, NULL);
	take_slot(r, ret);
}
