#include "store/pack_builder.h"

struct pack_builder {
	const struct slot_tables *from;
	struct slot_tables *tables;
	GPtrArray *slots;
	size_t n_samples;
	GArray *copies;  /* uint32_t: for each node of `from`, its copy, or 0. */
	GArray *pending; /* uint32_t: nodes that wait for their parents to be copied. */
};

struct pack_builder *pack_builder_new(void)
{
	struct pack_builder *b = g_new(struct pack_builder, 1);
	*b = (struct pack_builder){
		.tables = slot_tables_new(),
		.slots = g_ptr_array_new_with_free_func((GDestroyNotify)slot_free),
		.copies = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
		.pending = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
	};
	return b;
}

void pack_builder_free(struct pack_builder *b)
{
	if (!b)
		return;
	slot_tables_free(b->tables);
	g_ptr_array_unref(b->slots);
	g_array_unref(b->copies);
	g_array_unref(b->pending);
	g_free(b);
}

static void forget_copies(struct pack_builder *b, guint n_nodes)
{
	g_array_set_size(g_array_set_size(b->copies, 0), n_nodes);
}

void pack_builder_read_from(struct pack_builder *b, const struct slot_tables *from)
{
	b->from = from;
	forget_copies(b, from->nodes.n_items);
}

static uint32_t copy_string(struct pack_builder *b, uint32_t string)
{
	return string ? slot_add_string(b->tables, slot_string(b->from, string)) : 0;
}

static uint32_t copy_frame(struct pack_builder *b, uint32_t index)
{
	struct slot_frame frame = *slot_frame(b->from, index);
	frame.name = copy_string(b, frame.name);
	frame.file = copy_string(b, frame.file);
	if (frame.kind == FRAME_NATIVE) {
		const struct slot_object *object = slot_object(b->from, frame.object);
		frame.object =
			slot_add_object(b->tables, &object->id, slot_string(b->from, object->path));
	} else {
		frame.object = 0;
	}
	return slot_add_frame(b->tables, &frame);
}

static uint32_t copy_node(struct pack_builder *b, uint32_t leaf)
{
	uint32_t *copies = (uint32_t *)b->copies->data;
	g_array_set_size(b->pending, 0);
	for (uint32_t node = leaf; node && !copies[node]; node = slot_node(b->from, node)->parent)
		g_array_append_val(b->pending, node);
	for (guint i = b->pending->len; i-- > 0;) {
		uint32_t index = g_array_index(b->pending, uint32_t, i);
		const struct slot_node *node = slot_node(b->from, index);
		copies[index] =
			slot_add_node(b->tables, copies[node->parent], copy_frame(b, node->frame));
	}
	return copies[leaf];
}

static uint32_t copy_thread(struct pack_builder *b, uint32_t index)
{
	struct slot_thread thread = *slot_thread(b->from, index);
	thread.name = copy_string(b, thread.name);
	thread.process_name = copy_string(b, thread.process_name);
	return slot_add_thread(b->tables, &thread);
}

static void copy_indexes(struct pack_builder *b, const GArray *from, GArray *to,
			 uint32_t copy(struct pack_builder *, uint32_t))
{
	for (guint i = 0; i < from->len; i++)
		g_array_append_vals(to, &(uint32_t){copy(b, g_array_index(from, uint32_t, i))}, 1);
}

struct slot *pack_builder_add(struct pack_builder *b, const struct slot *slot)
{
	struct slot *copy = slot_new();
	copy->summary = slot->summary;
	g_array_append_vals(copy->samples, slot->samples->data, slot->samples->len);
	for (guint i = 0; i < copy->samples->len; i++) {
		struct slot_sample *sample = &g_array_index(copy->samples, struct slot_sample, i);
		sample->node = copy_node(b, sample->node);
		sample->thread = copy_thread(b, sample->thread);
	}
	copy_indexes(b, slot->notes, copy->notes, copy_string);
	copy_indexes(b, slot->filtered_threads, copy->filtered_threads, copy_thread);
	g_ptr_array_add(b->slots, copy);
	b->n_samples += copy->samples->len;
	return copy;
}

struct slot_tables *pack_builder_tables(struct pack_builder *b)
{
	return b->tables;
}

size_t pack_builder_n_slots(const struct pack_builder *b)
{
	return b->slots->len;
}

size_t pack_builder_bytes(const struct pack_builder *b)
{
	return slot_tables_bytes(b->tables) + b->slots->len * sizeof(struct slot) +
	       b->n_samples * sizeof(struct slot_sample);
}

GBytes *pack_builder_finish(struct pack_builder *b, const struct pack_label *label)
{
	GBytes *pack =
		pack_encode(label, b->tables, (struct slot **)b->slots->pdata, b->slots->len);
	slot_tables_free(b->tables);
	b->tables = slot_tables_new();
	g_ptr_array_set_size(b->slots, 0);
	b->n_samples = 0;
	forget_copies(b, b->copies->len);
	return pack;
}
