/* Encodes and decodes the tables that a pack's slots share. Entries keep their indexes, and each
 * table refers only to the tables before it. The large tables are stored a column at a time, which
 * puts runs of equal values side by side for zstd. */
#include "store/pack/pack_parts.h"

#define U32_LIMIT (UINT64_C(1) << 32)
#define N_FRAME_COLUMNS 7

/* Columns that most packs do not need are optional parts, which follow their table's other
 * columns. */
enum frame_part {
	PART_LANGUAGES = 1,
	PART_DETAILS = 2,
	PART_FLAGS = 4,
};

#define PART_THREAD_LABELS 2
#define PART_OWNERS 2 /* This part follows the last table. */

/* Writes a part that holds `field` of each of the `n` entries, unless it is 0 in all of them. */
#define PUT_COLUMN_PART(out, tag, entries, n, field)                  \
	do {                                                          \
		g_autoptr(GByteArray) column_ = g_byte_array_new();   \
		uint32_t first_ = 0;                                  \
		while (first_ < (n) && !(entries)[first_].field)      \
			first_++;                                     \
		for (uint32_t i_ = 0; first_ < (n) && i_ < (n); i_++) \
			buffer_varint(column_, (entries)[i_].field);  \
		pack_put_part(out, tag, column_);                     \
	} while (0)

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

	PUT_COLUMN_PART(out, PART_LANGUAGES, frames, n, language);
	PUT_COLUMN_PART(out, PART_DETAILS, frames, n, detail);
	PUT_COLUMN_PART(out, PART_FLAGS, frames, n, flags);
	buffer_varint(out, 0);
}

/* Node 0 is not stored. A parent is stored as its distance from the child: stacks are added from
 * the root down, so most parents come directly before their child. */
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
	PUT_COLUMN_PART(out, PART_THREAD_LABELS, (const struct slot_thread *)t->threads.items,
			t->threads.n_items, labels);
	buffer_varint(out, 0);

	g_autoptr(GByteArray) owners = g_byte_array_new();
	slot_owners_put(owners, t);
	pack_put_part(out, PART_OWNERS, owners);
}

static uint32_t take_u32(struct cursor *c)
{
	return pack_check_below(c, cursor_varint(c), U32_LIMIT);
}

/* Rejects a duplicate entry. Interning would give it the index of the first copy, and shift the
 * indexes of all the entries after it. */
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

static int take_frame_parts(struct cursor *c, const struct slot_tables *t,
			    struct slot_frame frames[], uint32_t n)
{
	struct cursor part;
	for (uint64_t tag; (tag = pack_take_part(c, &part));) {
		if (tag != PART_LANGUAGES && pack_check_unknown_part(tag) < 0)
			return -EPROTONOSUPPORT;
		for (uint32_t i = 0; i < n; i++)
			if (tag == PART_LANGUAGES)
				frames[i].language = pack_take_index(&part, t->strings->len);
			else if (tag == PART_DETAILS)
				frames[i].detail = pack_take_index(&part, t->strings->len);
			else if (tag == PART_FLAGS)
				frames[i].flags = pack_take_index(&part, UINT16_MAX + 1);
			else
				break;
		if (cursor_failed(&part))
			return -EBADMSG;
	}
	return 0;
}

static int take_frames(struct cursor *c, unsigned version, struct slot_tables *t)
{
	uint32_t n = pack_take_count(c, N_FRAME_COLUMNS), n_objects = t->objects.n_items;
	g_autofree struct slot_frame *frames = g_new0(struct slot_frame, n);
	for (uint32_t i = 0; i < n; i++) {
		uint32_t kind = take_u32(c);
		if (kind >= N_FRAME_KINDS)
			return -EPROTONOSUPPORT;
		frames[i].kind = kind;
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

	int r = version > 1 ? take_frame_parts(c, t, frames, n) : 0;
	if (r < 0)
		return r;
	for (uint32_t i = 0; i < n && version == 1; i++)
		if (frames[i].kind == FRAME_LANGUAGE)
			frames[i].language = slot_add_string(t, PACK_1_LANGUAGE);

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

static int take_threads(struct cursor *c, unsigned version, struct slot_tables *t)
{
	uint32_t n = pack_take_count(c, 4);
	g_autofree struct slot_thread *threads = g_new0(struct slot_thread, n);
	for (uint32_t i = 0; i < n; i++) {
		threads[i].pid = take_u32(c);
		threads[i].tid = pack_check_below(c, (uint64_t)cursor_svarint(c) + threads[i].pid,
						  U32_LIMIT);
		threads[i].name = pack_take_index(c, t->strings->len);
		threads[i].process_name = pack_take_index(c, t->strings->len);
	}

	struct cursor part;
	for (uint64_t tag; version > 1 && (tag = pack_take_part(c, &part));) {
		for (uint32_t i = 0; i < n && tag == PART_THREAD_LABELS; i++)
			threads[i].labels = pack_take_index(&part, t->strings->len);
		int r = cursor_failed(&part) ? -EBADMSG : pack_check_unknown_part(tag);
		if (r < 0)
			return r;
	}
	for (uint32_t i = 0; i < n && !cursor_failed(c); i++)
		expect_index(c, slot_add_thread(t, &threads[i]), i);
	return 0;
}

static int take_last_parts(struct cursor *c, unsigned version, struct slot_tables *t)
{
	if (version == 1)
		slot_owners_take(c, t);
	struct cursor part;
	for (uint64_t tag; version > 1 && (tag = pack_take_part(c, &part));) {
		if (tag == PART_OWNERS)
			slot_owners_take(&part, t);
		int r = cursor_failed(&part) ? -EBADMSG : pack_check_unknown_part(tag);
		if (r < 0)
			return r;
	}
	return cursor_failed(c) ? -EBADMSG : 0;
}

int pack_take_tables(struct cursor *c, unsigned version, struct slot_tables **ret)
{
	auto_free(slot_tables) t = slot_tables_new();
	take_strings(c, t);
	take_objects(c, t);
	int r = take_frames(c, version, t);
	if (r < 0)
		return r;
	take_nodes(c, t);
	if ((r = take_threads(c, version, t)) < 0 || (r = take_last_parts(c, version, t)) < 0)
		return r;
	*ret = g_steal_pointer(&t);
	return 0;
}
