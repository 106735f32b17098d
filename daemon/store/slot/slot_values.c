#include "store/slot/slot_values.h"

#define CHUNK_BYTES 256
/* An estimate of malloc's overhead for an entry, plus the strings that it usually adds. */
#define ENTRY_OVERHEAD_BYTES 64

void slot_values_free(struct slot_values *v)
{
	if (!v)
		return;
	g_array_unref(v->values);
	g_array_unref(v->events);
	g_string_chunk_free(v->strings);
	g_free(v);
}

static const char *keep(struct slot_values **v, const char *string)
{
	if (!*v) {
		*v = g_new(struct slot_values, 1);
		**v = (struct slot_values){g_array_new(FALSE, FALSE, sizeof(struct slot_value)),
					   g_array_new(FALSE, FALSE, sizeof(struct slot_event)),
					   g_string_chunk_new(CHUNK_BYTES)};
	}
	return g_string_chunk_insert_const((*v)->strings, string);
}

void slot_values_put(struct slot_values **v, const struct slot_value *value)
{
	struct slot_value copy = *value;
	copy.labels = keep(v, value->labels);
	copy.name = keep(v, value->name);
	copy.unit = keep(v, value->unit);
	g_array_append_val((*v)->values, copy);
}

void slot_values_add_event(struct slot_values **v, const struct slot_event *event)
{
	struct slot_event copy = *event;
	copy.labels = keep(v, event->labels);
	copy.kind = keep(v, event->kind);
	copy.details = keep(v, event->details);
	g_array_append_val((*v)->events, copy);
}

static struct slot_value *find_counter(const struct slot_values *v, const char *name)
{
	for (size_t i = 0; i < slot_n_values(v); i++) {
		struct slot_value *value = &g_array_index(v->values, struct slot_value, i);
		if (!*value->labels && !value->is_level && g_str_equal(value->name, name))
			return value;
	}
	return NULL;
}

void slot_values_count(struct slot_values **v, const char *name, uint64_t n)
{
	struct slot_value *counter = find_counter(*v, name);
	if (counter)
		counter->value += n;
	else if (n)
		slot_values_put(v, &(struct slot_value){"", name, UNIT_COUNT, .value = n});
}

uint64_t slot_values_counter(const struct slot_values *v, const char *name)
{
	const struct slot_value *counter = find_counter(v, name);
	return counter ? counter->value : 0;
}

struct slot_values *slot_values_copy(const struct slot_values *v)
{
	struct slot_values *copy = NULL;
	for (size_t i = 0; i < slot_n_values(v); i++)
		slot_values_put(&copy, slot_value(v, i));
	for (size_t i = 0; i < slot_n_events(v); i++)
		slot_values_add_event(&copy, slot_event(v, i));
	return copy;
}

size_t slot_values_bytes(const struct slot_values *v)
{
	return (v ? 2 * CHUNK_BYTES : 0) +
	       slot_n_values(v) * (sizeof(struct slot_value) + ENTRY_OVERHEAD_BYTES) +
	       slot_n_events(v) * (sizeof(struct slot_event) + ENTRY_OVERHEAD_BYTES);
}
