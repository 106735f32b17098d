#include "service/slot/draft_labels.h"

#include "store/slot/value_names.h"

struct kept_value {
	uint32_t tally;
	struct slot_value value;
};

struct kept_event {
	uint32_t tally;
	struct slot_event event; /* It owns the details. */
};

void draft_labels_init(struct draft_labels *l)
{
	*l = (struct draft_labels){g_array_new(FALSE, FALSE, sizeof(struct tally)),
				   INTERN_INIT(uint64_t)};
}

void draft_labels_clear(struct draft_labels *l)
{
	for (guint i = 0; i < l->tallies->len; i++)
		instance_unref(draft_labels_tally(l, i)->instance);
	for (guint i = 0; l->events && i < l->events->len; i++)
		g_free((char *)g_array_index(l->events, struct kept_event, i).event.details);
	g_array_unref(l->tallies);
	intern_clear(&l->instances);
	g_clear_pointer(&l->values, g_array_unref);
	g_clear_pointer(&l->events, g_array_unref);
	g_clear_pointer(&l->whole_names, g_array_unref);
}

uint32_t draft_labels_add(struct draft_labels *l, struct instance *instance)
{
	uint32_t index = intern_add(&l->instances, &(uint64_t){(uintptr_t)instance});
	if (index == l->tallies->len)
		g_array_append_vals(l->tallies,
				    &(struct tally){instance ? instance_ref(instance) : NULL}, 1);
	return index;
}

void draft_labels_put_value(struct draft_labels *l, struct instance *instance,
			    const struct slot_value *value)
{
	struct kept_value kept = {draft_labels_add(l, instance), *value};
	l->values = l->values ?: g_array_new(FALSE, FALSE, sizeof(kept));
	g_array_append_val(l->values, kept);
}

void draft_labels_add_event(struct draft_labels *l, struct instance *instance,
			    const struct slot_event *event)
{
	struct kept_event kept = {draft_labels_add(l, instance), *event};
	kept.event.details = g_strdup(event->details ?: "");
	l->events = l->events ?: g_array_new(FALSE, FALSE, sizeof(kept));
	g_array_append_val(l->events, kept);
}

unsigned draft_labels_count_events(const struct draft_labels *l, const struct instance *instance,
				   const char *kind)
{
	unsigned n = 0;
	for (guint i = 0; l->events && i < l->events->len; i++) {
		const struct kept_event *kept = &g_array_index(l->events, struct kept_event, i);
		n += draft_labels_tally(l, kept->tally)->instance == instance &&
		     g_str_equal(kept->event.kind, kind);
	}
	return n;
}

void draft_labels_name_thread(struct draft_labels *l, uint32_t thread, uint32_t name)
{
	if (!l->whole_names)
		l->whole_names = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	g_array_set_size(l->whole_names, MAX(l->whole_names->len, thread + 1));
	g_array_index(l->whole_names, uint32_t, thread) = name;
}

uint32_t draft_labels_whole_name(const struct draft_labels *l, uint32_t thread)
{
	return l->whole_names && thread < l->whole_names->len
		       ? g_array_index(l->whole_names, uint32_t, thread)
		       : 0;
}

bool draft_labels_are_final(const struct draft_labels *l)
{
	for (guint i = 0; i < l->tallies->len; i++) {
		const struct instance *instance = draft_labels_tally(l, i)->instance;
		if (instance && !instance->is_named)
			return false;
	}
	return true;
}

static const char *labels_of(const struct draft_labels *l, uint32_t tally)
{
	const struct instance *instance = draft_labels_tally(l, tally)->instance;
	return instance ? instance->labels : "";
}

/* A thread that moved between two instances with the same labels becomes one entry, so the threads
 * may get new indexes. */
static void label_threads(const struct draft_labels *l, struct slot *slot, struct slot_tables *t)
{
	struct slot_tables before = {.threads = t->threads, .owners = t->owners};
	t->threads = INTERN_INIT(struct slot_thread);
	t->owners = g_array_new(FALSE, TRUE, sizeof(struct slot_owner));
	g_autofree uint32_t *indexes = g_new(uint32_t, before.threads.n_items);
	for (uint32_t i = 0; i < before.threads.n_items; i++) {
		struct slot_thread thread = *slot_thread(&before, i);
		thread.labels = slot_add_string(t, labels_of(l, thread.labels));
		thread.name = draft_labels_whole_name(l, i) ?: thread.name;
		indexes[i] = slot_add_thread(t, &thread);
		slot_owner_note(t, indexes[i], slot_owner_of(&before, i));
	}
	bool have_moved = t->threads.n_items < before.threads.n_items;
	for (guint i = 0; have_moved && i < slot->samples->len; i++) {
		uint32_t *thread = &g_array_index(slot->samples, struct slot_sample, i).thread;
		*thread = indexes[*thread];
	}
	for (guint i = 0; have_moved && i < slot->filtered_threads->len; i++) {
		uint32_t *thread = &g_array_index(slot->filtered_threads, uint32_t, i);
		*thread = indexes[*thread];
	}
	intern_clear(&before.threads);
	g_array_unref(before.owners);
}

static void put_tallies(struct draft_labels *l)
{
	for (guint i = 0; i < l->tallies->len; i++) {
		const struct tally *t = draft_labels_tally(l, i);
		const struct slot_value values[] = {
			{.name = VALUE_SAMPLES, UNIT_COUNT, .value = t->n_samples},
			{.name = VALUE_TRUNCATED, UNIT_COUNT, .value = t->n_truncated},
			{.name = VALUE_RUNNABLE, UNIT_NS, .value = t->runnable_ns},
			{.name = VALUE_BLOCKED, UNIT_NS, .value = t->blocked_ns},
		};
		for (size_t n = 0; t->instance && n < G_N_ELEMENTS(values); n++)
			if (values[n].value)
				draft_labels_put_value(l, t->instance, &values[n]);
	}
}

static int compare_series(const void *left, const void *right)
{
	const struct slot_value *a = &((const struct kept_value *)left)->value;
	const struct slot_value *b = &((const struct kept_value *)right)->value;
	return (a->labels == b->labels ? 0 : strcmp(a->labels, b->labels))
		       ?: strcmp(a->name, b->name);
}

static void move_values(struct draft_labels *l, struct slot *slot)
{
	struct kept_value *values = (struct kept_value *)l->values->data;
	for (guint i = 0; i < l->values->len; i++)
		values[i].value.labels = labels_of(l, values[i].tally);
	g_array_sort(l->values, compare_series);
	for (guint i = 0; i < l->values->len; i++) {
		if (i + 1 < l->values->len && compare_series(&values[i], &values[i + 1]) == 0)
			values[i + 1].value.value += values[i].value.value;
		else
			slot_values_put(&slot->values, &values[i].value);
	}
}

void draft_labels_finish(struct draft_labels *l, struct slot *slot, struct slot_tables *tables)
{
	label_threads(l, slot, tables);
	put_tallies(l);
	if (l->values)
		move_values(l, slot);
	for (guint i = 0; l->events && i < l->events->len; i++) {
		struct kept_event *kept = &g_array_index(l->events, struct kept_event, i);
		kept->event.labels = labels_of(l, kept->tally);
		slot_values_add_event(&slot->values, &kept->event);
	}
}
