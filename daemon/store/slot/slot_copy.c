#include "store/slot/slot_copy.h"

void slot_copy_start(struct slot_copy *c, const struct slot_tables *from, struct slot_tables *to)
{
	if (!c->copies) {
		c->copies = g_array_new(FALSE, TRUE, sizeof(uint32_t));
		c->pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	}
	c->from = from;
	c->to = to;
	g_array_set_size(g_array_set_size(c->copies, 0), from->nodes.n_items);
}

void slot_copy_redirect(struct slot_copy *c, struct slot_tables *to)
{
	guint n_nodes = c->copies->len;
	c->to = to;
	g_array_set_size(g_array_set_size(c->copies, 0), n_nodes);
}

void slot_copy_clear(struct slot_copy *c)
{
	g_clear_pointer(&c->copies, g_array_unref);
	g_clear_pointer(&c->pending, g_array_unref);
}

uint32_t slot_copy_string(struct slot_copy *c, uint32_t string)
{
	return string ? slot_add_string(c->to, slot_string(c->from, string)) : 0;
}

static uint32_t copy_frame(struct slot_copy *c, uint32_t index)
{
	struct slot_frame frame = *slot_frame(c->from, index);
	frame.name = slot_copy_string(c, frame.name);
	frame.file = slot_copy_string(c, frame.file);
	frame.language = slot_copy_string(c, frame.language);
	frame.detail = slot_copy_string(c, frame.detail);
	if (frame.kind == FRAME_NATIVE) {
		const struct slot_object *object = slot_object(c->from, frame.object);
		frame.object =
			slot_add_object(c->to, &object->id, slot_string(c->from, object->path));
	} else {
		frame.object = 0;
	}
	return slot_add_frame(c->to, &frame);
}

uint32_t slot_copy_node(struct slot_copy *c, uint32_t leaf)
{
	uint32_t *copies = (uint32_t *)c->copies->data;
	g_array_set_size(c->pending, 0);
	for (uint32_t node = leaf; node && !copies[node]; node = slot_node(c->from, node)->parent)
		g_array_append_val(c->pending, node);
	for (guint i = c->pending->len; i-- > 0;) {
		uint32_t index = g_array_index(c->pending, uint32_t, i);
		const struct slot_node *node = slot_node(c->from, index);
		copies[index] =
			slot_add_node(c->to, copies[node->parent], copy_frame(c, node->frame));
	}
	return copies[leaf];
}

uint32_t slot_copy_thread(struct slot_copy *c, uint32_t thread)
{
	struct slot_thread copy = *slot_thread(c->from, thread);
	copy.name = slot_copy_string(c, copy.name);
	copy.process_name = slot_copy_string(c, copy.process_name);
	copy.labels = slot_copy_string(c, copy.labels);
	uint32_t index = slot_add_thread(c->to, &copy);
	slot_owner_note(c->to, index, slot_owner_of(c->from, thread));
	return index;
}
