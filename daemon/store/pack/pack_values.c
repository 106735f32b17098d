/* Encodes and decodes the named values and the events of a pack's slots. The section has its own
 * string table, and describes each series once. A value is stored as its difference from the
 * previous value of its series, which is small for a level. */
#include "store/pack/pack_parts.h"

#define SERIES_IS_LEVEL 1
#define N_SERIES_FIELDS 4
#define N_EVENT_FIELDS 5
/* Each decoded slot gets its own copy of its strings. Without this limit, a small file could use up
 * memory by referring to a long string from many slots. */
#define MAX_STRING_BYTES 4096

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

static const char *take_string(struct cursor *c, const GPtrArray *strings)
{
	return strings->pdata[pack_take_index(c, strings->len)];
}

/* Decodes one slot's values and events. `series` holds the latest value of each series. */
static void take_slot(struct cursor *c, const GPtrArray *strings, GArray *series,
		      struct slot_values **ret)
{
	for (uint32_t n = pack_take_count(c, 2); n > 0; n--) {
		uint32_t index = pack_take_index(c, series->len);
		uint64_t difference = (uint64_t)cursor_svarint(c);
		if (cursor_failed(c))
			return;
		struct slot_value *value = &g_array_index(series, struct slot_value, index);
		value->value += difference;
		slot_values_put(ret, value);
	}
	for (uint32_t n = pack_take_count(c, N_EVENT_FIELDS); n > 0 && !cursor_failed(c); n--) {
		struct slot_event event = {take_string(c, strings)};
		event.kind = take_string(c, strings);
		event.details = take_string(c, strings);
		event.time_ns = cursor_varint(c);
		event.pid = pack_check_below(c, cursor_varint(c), UINT64_C(1) << 32);
		slot_values_add_event(ret, &event);
	}
}

int pack_take_values(struct cursor *c, struct slot_values *ret[], size_t n_slots)
{
	g_autoptr(GPtrArray) strings = g_ptr_array_new();
	g_ptr_array_add(strings, "");
	for (uint32_t n = pack_take_count(c, 2); n > 0; n--) {
		const char *string = cursor_string(c);
		if (cursor_failed(c) || strlen(string) > MAX_STRING_BYTES)
			return -EBADMSG;
		g_ptr_array_add(strings, (char *)string);
	}

	g_autoptr(GArray) series = g_array_new(FALSE, FALSE, sizeof(struct slot_value));
	for (uint32_t n = pack_take_count(c, N_SERIES_FIELDS); n > 0; n--) {
		struct slot_value described = {take_string(c, strings)};
		described.name = take_string(c, strings);
		described.unit = take_string(c, strings);
		described.is_level = cursor_varint(c) & SERIES_IS_LEVEL;
		g_array_append_val(series, described);
	}

	for (size_t i = 0; i < n_slots && !cursor_failed(c); i++)
		take_slot(c, strings, series, &ret[i]);
	return cursor_failed(c) ? -EBADMSG : 0;
}
