/* The tables that a pack's slots share. Entries keep their indexes, and each table refers only to
 * those before it. The large ones are stored a column at a time, which puts runs of equal values
 * side by side for zstd. */
#include "store/pack/pack_parts.h"

#define U32_LIMIT (UINT64_C(1) << 32)
#define N_FRAME_COLUMNS 7

static void put_frames(GByteArray *out, const struct slot_frame *frames, uint32_t n)
{
	buffer_varint(out, n);
	for (uint32_t i = 0; i < n; i++)
		buffer_varint(out, frames[i].kind);
	for (uint32_t i = 0; i < n; i++)
		buffer_varint(out, frames[i].object);
	for (uint32_t i = 0; i < n; i++)
		buffer_varint(out, frames[i].offset);
	uint64_t fresh = 0;
	for (uint32_t i = 0; i < n; i++)
		pack_put_reference(out, frames[i].name, &fresh);
	for (uint32_t i = 0; i < n; i++)
		buffer_varint(out, frames[i].file);
	for (uint32_t i = 0; i < n; i++)
		buffer_varint(out, frames[i].line);
	for (uint32_t i = 0; i < n; i++)
		buffer_varint(out, frames[i].first_line);
}

/* Node 0 is implied. Stacks are added from the root down, so most parents are just before. */
static void put_nodes(GByteArray *out, const struct slot_node *nodes, uint32_t n)
{
	buffer_varint(out, n - 1);
	for (uint32_t i = 1; i < n; i++)
		buffer_varint(out, i - 1 - nodes[i].parent);
	uint64_t fresh = 0;
	for (uint32_t i = 1; i < n; i++)
		pack_put_reference(out, nodes[i].frame, &fresh);
}

void pack_put_tables(GByteArray *out, const struct slot_tables *t)
{
	buffer_varint(out, t->strings->len - 1);
	for (uint32_t i = 1; i < t->strings->len; i++)
		buffer_string(out, slot_string(t, i));

	buffer_varint(out, t->objects.n_items);
	for (uint32_t i = 0; i < t->objects.n_items; i++) {
		buffer_bytes(out, &slot_object(t, i)->id, sizeof(struct object_id));
		buffer_varint(out, slot_object(t, i)->path);
	}

	put_frames(out, t->frames.items, t->frames.n_items);
	put_nodes(out, t->nodes.items, t->nodes.n_items);

	buffer_varint(out, t->threads.n_items);
	for (uint32_t i = 0; i < t->threads.n_items; i++) {
		const struct slot_thread *thread = slot_thread(t, i);
		buffer_varint(out, thread->pid);
		buffer_svarint(out, (int64_t)thread->tid - thread->pid);
		buffer_varint(out, thread->name);
		buffer_varint(out, thread->process_name);
	}
	slot_owners_put(out, t);
}

static uint32_t take_u32(struct cursor *c)
{
	return pack_check_below(c, cursor_varint(c), U32_LIMIT);
}

/* A repeated entry would get the index of the first, and shift all that follow. */
static void expect_index(struct cursor *c, uint32_t index, uint32_t expected)
{
	if (index != expected)
		cursor_fail(c);
}

static void take_strings(struct cursor *c, struct slot_tables *t)
{
	uint32_t n = pack_take_count(c, 2);
	for (uint32_t i = 0; i < n && !cursor_failed(c); i++)
		expect_index(c, slot_add_string(t, cursor_string(c)), i + 1);
}

static void take_objects(struct cursor *c, struct slot_tables *t)
{
	uint32_t n = pack_take_count(c, sizeof(struct object_id) + 1);
	for (uint32_t i = 0; i < n; i++) {
		const struct object_id *id = cursor_bytes(c, sizeof(*id));
		uint32_t path = pack_take_index(c, t->strings->len);
		if (cursor_failed(c))
			return;
		expect_index(c, slot_add_object(t, id, slot_string(t, path)), i);
	}
}

static int take_frames(struct cursor *c, struct slot_tables *t)
{
	uint32_t n = pack_take_count(c, N_FRAME_COLUMNS), n_objects = t->objects.n_items;
	g_autofree struct slot_frame *frames = g_new(struct slot_frame, n);
	for (uint32_t i = 0; i < n; i++) {
		frames[i].kind = take_u32(c);
		if (frames[i].kind >= N_FRAME_KINDS)
			return -EPROTONOSUPPORT;
	}
	for (uint32_t i = 0; i < n; i++)
		frames[i].object = pack_take_index(
			c, frames[i].kind == FRAME_NATIVE ? n_objects : MAX(n_objects, 1));
	for (uint32_t i = 0; i < n; i++)
		frames[i].offset = cursor_varint(c);
	uint64_t fresh = 0;
	for (uint32_t i = 0; i < n; i++)
		frames[i].name = pack_take_reference(c, t->strings->len, &fresh);
	for (uint32_t i = 0; i < n; i++)
		frames[i].file = pack_take_index(c, t->strings->len);
	for (uint32_t i = 0; i < n; i++)
		frames[i].line = take_u32(c);
	for (uint32_t i = 0; i < n; i++)
		frames[i].first_line = take_u32(c);

	intern_reserve(&t->frames, n);
	for (uint32_t i = 0; i < n && !cursor_failed(c); i++)
		expect_index(c, slot_add_frame(t, &frames[i]), i);
	return 0;
}

static void take_nodes(struct cursor *c, struct slot_tables *t)
{
	uint32_t n = pack_take_count(c, 2);
	g_autofree uint32_t *parents = g_new(uint32_t, n);
	/* Entry i is node i + 1. Its parent comes before it, so a stack cannot loop. */
	for (uint32_t i = 0; i < n; i++)
		parents[i] = i - pack_take_index(c, i + 1);

	intern_reserve(&t->nodes, n + 1);
	uint64_t fresh = 0;
	for (uint32_t i = 0; i < n && !cursor_failed(c); i++) {
		uint32_t frame = pack_take_reference(c, t->frames.n_items, &fresh);
		expect_index(c, slot_add_node(t, parents[i], frame), i + 1);
	}
}

static void take_threads(struct cursor *c, struct slot_tables *t)
{
	uint32_t n = pack_take_count(c, 4);
	for (uint32_t i = 0; i < n && !cursor_failed(c); i++) {
		struct slot_thread thread = {.pid = take_u32(c)};
		thread.tid =
			pack_check_below(c, (uint64_t)cursor_svarint(c) + thread.pid, U32_LIMIT);
		thread.name = pack_take_index(c, t->strings->len);
		thread.process_name = pack_take_index(c, t->strings->len);
		expect_index(c, slot_add_thread(t, &thread), i);
	}
}

int pack_take_tables(struct cursor *c, struct slot_tables **ret)
{
	auto_free(slot_tables) t = slot_tables_new();
	take_strings(c, t);
	take_objects(c, t);
	int r = take_frames(c, t);
	if (r < 0)
		return r;
	take_nodes(c, t);
	take_threads(c, t);
	slot_owners_take(c, t);
	if (cursor_failed(c))
		return -EBADMSG;
	*ret = g_steal_pointer(&t);
	return 0;
}
