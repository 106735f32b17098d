/* Puts a pack's parts into sections, and decodes each when it is first asked for. Slots are
 * compressed in blocks: one slot alone is too small to compress well, and with all of them together
 * a reader would inflate the whole pack to see one. */
#include "store/pack/pack.h"

#include <assert.h>

#include "store/pack/pack_parts.h"
#include "store/sections.h"

#define TAG_HEAD "HEAD"
#define TAG_TABLES "TABL"
#define TAG_BLOCK "BODY"
#define BLOCK_SAMPLES 32768
#define MAX_BLOCK_SLOTS 1024
#define DISK_BLOCK_BYTES 4096

static const struct sections_format format = {.magic = "PROFDPAK", .version = 1};

struct pack {
	struct sections *sections;
	GBytes *head; /* The label points into it. */
	struct pack_label label;
	struct slot_summary *summaries;
	size_t n_slots;
	size_t slots_per_block;
	struct slot_tables *tables;
	GBytes *block; /* The one last used, or NULL. */
	size_t block_index;
};

static size_t choose_slots_per_block(struct slot *const slots[], size_t n_slots)
{
	size_t n_samples = 1;
	for (size_t i = 0; i < n_slots; i++)
		n_samples += slots[i]->samples->len;
	return CLAMP(n_slots * BLOCK_SAMPLES / n_samples, 1, MIN(n_slots, MAX_BLOCK_SLOTS));
}

static void add_head(GByteArray *file, const struct pack_label *label, size_t slots_per_block,
		     struct slot *const slots[], size_t n_slots)
{
	g_autoptr(GByteArray) head = g_byte_array_new();
	buffer_string(head, label->target);
	buffer_string(head, label->host);
	buffer_varint(head, slots_per_block);
	pack_put_summaries(head, slots, n_slots);
	sections_add(file, TAG_HEAD, head, SECTION_PLAIN);
}

/* A slot's own file takes a block of the disk however small it is. */
static void add_section(GByteArray *file, const char *tag, const GByteArray *content, bool is_loose)
{
	bool fits = is_loose && file->len + content->len < DISK_BLOCK_BYTES * 3 / 4;
	sections_add(file, tag, content, fits ? SECTION_PLAIN : SECTION_FAST);
}

static void add_tables(GByteArray *file, const struct slot_tables *tables, bool is_loose)
{
	g_autoptr(GByteArray) content = g_byte_array_new();
	pack_put_tables(content, tables);
	add_section(file, TAG_TABLES, content, is_loose);
}

static void add_block(GByteArray *file, struct slot *const slots[], size_t n_slots, bool is_loose)
{
	g_autoptr(GByteArray) block = g_byte_array_new();
	g_autoptr(GByteArray) body = g_byte_array_new();
	for (size_t i = 0; i < n_slots; i++) {
		pack_put_body(g_byte_array_set_size(body, 0), slots[i]);
		buffer_varint(block, body->len);
		buffer_bytes(block, body->data, body->len);
	}
	add_section(file, TAG_BLOCK, block, is_loose);
}

GBytes *pack_encode(const struct pack_label *label, const struct slot_tables *tables,
		    struct slot *const slots[], size_t n_slots)
{
	assert(n_slots > 0);
	size_t per_block = choose_slots_per_block(slots, n_slots);
	GByteArray *file = sections_begin(&format);
	add_head(file, label, per_block, slots, n_slots);
	add_tables(file, tables, n_slots == 1);
	for (size_t i = 0; i < n_slots; i += per_block)
		add_block(file, slots + i, MIN(per_block, n_slots - i), n_slots == 1);
	return sections_finish(file);
}

int pack_open(GBytes *bytes, struct pack **ret)
{
	auto_free(pack) p = g_new0(struct pack, 1);
	int r = sections_open(bytes, &format, &p->sections);
	if (r == 0)
		r = sections_read(p->sections, TAG_HEAD, 0, PACK_MAX_SECTION_BYTES, &p->head);
	if (r < 0)
		return r;

	struct cursor c = sections_cursor(p->head);
	p->label.target = cursor_string(&c);
	p->label.host = cursor_string(&c);
	p->slots_per_block = cursor_varint(&c);
	if (p->slots_per_block == 0 || p->slots_per_block > MAX_BLOCK_SLOTS)
		return -EBADMSG;
	r = pack_take_summaries(&c, &p->summaries, &p->n_slots);
	if (r < 0)
		return r;
	*ret = g_steal_pointer(&p);
	return 0;
}

void pack_free(struct pack *p)
{
	if (!p)
		return;
	sections_free(p->sections);
	g_bytes_unref(p->head);
	g_bytes_unref(p->block);
	g_free(p->summaries);
	slot_tables_free(p->tables);
	g_free(p);
}

const struct pack_label *pack_label(const struct pack *p)
{
	return &p->label;
}

size_t pack_n_slots(const struct pack *p)
{
	return p->n_slots;
}

const struct slot_summary *pack_summary(const struct pack *p, size_t index)
{
	assert(index < p->n_slots);
	return &p->summaries[index];
}

void pack_correct_date(struct pack *p, size_t index, int64_t correction_ns)
{
	assert(index < p->n_slots);
	int64_t *start_ns = &p->summaries[index].start_wall_ns;
	*start_ns = (int64_t)((uint64_t)*start_ns + (uint64_t)correction_ns);
}

int pack_tables(struct pack *p, const struct slot_tables **ret)
{
	if (!p->tables) {
		/* Or a report would count the slots before a damaged block, and call them missing.
		 */
		if (!sections_intact(p->sections, TAG_BLOCK))
			return -EBADMSG;
		g_autoptr(GBytes) content = NULL;
		int r = sections_read(p->sections, TAG_TABLES, 0, PACK_MAX_SECTION_BYTES, &content);
		if (r < 0)
			return r;
		struct cursor c = sections_cursor(content);
		r = pack_take_tables(&c, &p->tables);
		if (r < 0)
			return r;
	}
	*ret = p->tables;
	return 0;
}

static int find_body(struct pack *p, size_t index, struct cursor *ret)
{
	size_t block_index = index / p->slots_per_block;
	if (!p->block || p->block_index != block_index) {
		g_clear_pointer(&p->block, g_bytes_unref);
		p->block_index = block_index;
		int r = sections_read(p->sections, TAG_BLOCK, block_index, PACK_MAX_SECTION_BYTES,
				      &p->block);
		if (r < 0)
			return r;
	}

	struct cursor c = sections_cursor(p->block);
	for (size_t i = 0; i < index % p->slots_per_block; i++)
		cursor_bytes(&c, cursor_varint(&c));
	uint64_t size = cursor_varint(&c);
	const void *body = cursor_bytes(&c, size);
	if (cursor_failed(&c))
		return -EBADMSG;
	*ret = cursor_make(body, size);
	return 0;
}

int pack_slot(struct pack *p, size_t index, struct slot **ret)
{
	auto_free(slot) s = slot_new();
	s->summary = *pack_summary(p, index);

	const struct slot_tables *tables;
	struct cursor body;
	int r = pack_tables(p, &tables);
	if (r == 0)
		r = find_body(p, index, &body);
	if (r == 0)
		r = pack_take_body(&body, tables, s);
	if (r < 0)
		return r;
	*ret = g_steal_pointer(&s);
	return 0;
}
