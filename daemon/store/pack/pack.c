/* Lays a pack out in sections (store/sections.h), and decodes each when it is first needed.
 *
 * The slots' bodies are compressed in blocks of about BLOCK_SAMPLES samples. One slot alone is too
 * small to compress well, and with all slots in one section a reader would have to decompress the
 * whole pack to see one. Within a block, a slot depends on the slots before it through its standing
 * waits (pack_standing.c), so reading in order is cheapest. */
#include "store/pack/pack.h"

#include <assert.h>

#include "store/pack/pack_parts.h"
#include "store/sections.h"

#define TAG_HEAD "HEAD"
#define TAG_VALUES "VALS"
#define TAG_TABLES "TABL"
#define TAG_BLOCK "BODY"
#define BLOCK_SAMPLES 32768
#define MAX_BLOCK_SLOTS 1024
#define DISK_BLOCK_BYTES 4096

static const struct sections_format format = {.magic = "PROFDPAK", .version = PACK_VERSION};

struct pack {
	struct sections *sections;
	GBytes *head; /* The label points into it. */
	struct pack_label label;
	struct slot_summary *summaries;
	size_t n_slots;
	size_t slots_per_block;
	uint64_t *unread_1;           /* Version 1's "_unread" counter for each slot, or NULL. */
	struct values_reader *values; /* NULL until it is first needed. */
	bool has_values;
	bool is_idle; /* Nothing was sampled, so there are neither tables nor blocks. */
	struct slot_tables *tables;

	/* A block can only be decoded from its start, so the position after the last slot that was
	 * read is kept for the next read. */
	GBytes *bodies; /* The decompressed content of the current block, or NULL. */
	struct cursor rest;
	size_t next_index;
	struct pack_block block;
};

static size_t choose_slots_per_block(struct slot *const slots[], size_t n_slots)
{
	size_t n_samples = 1;
	for (size_t i = 0; i < n_slots; i++)
		for (guint n = 0; n < slots[i]->samples->len; n++)
			n_samples += !pack_is_standing(
				&g_array_index(slots[i]->samples, struct slot_sample, n),
				&slots[i]->summary);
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

/* A slot file (`is_loose`) takes a whole disk block however small it is, so its sections are not
 * compressed while they fit in one. */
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

static void add_values(GByteArray *file, struct slot *const slots[], size_t n_slots)
{
	g_autoptr(GByteArray) content = g_byte_array_new();
	pack_put_values(content, slots, n_slots);
	if (content->len)
		sections_add(file, TAG_VALUES, content, SECTION_PLAIN);
}

static void add_block(GByteArray *file, const struct slot_tables *tables,
		      struct slot *const slots[], size_t n_slots, bool is_loose)
{
	g_autoptr(GByteArray) bodies = g_byte_array_new();
	g_autoptr(GByteArray) body = g_byte_array_new();
	struct pack_block block = {PACK_VERSION, tables,
				   g_array_new(FALSE, FALSE, sizeof(struct slot_sample))};
	for (size_t i = 0; i < n_slots; i++) {
		pack_put_body(g_byte_array_set_size(body, 0), &block, slots[i]);
		buffer_varint(bodies, body->len);
		buffer_bytes(bodies, body->data, body->len);
	}
	g_array_unref(block.standing);
	add_section(file, TAG_BLOCK, bodies, is_loose);
}

static bool are_idle(struct slot *const slots[], size_t n_slots)
{
	for (size_t i = 0; i < n_slots; i++)
		if (slots[i]->samples->len || slots[i]->notes->len ||
		    slots[i]->filtered_threads->len || slots[i]->counts_calls)
			return false;
	return true;
}

GBytes *pack_encode(const struct pack_label *label, const struct slot_tables *tables,
		    struct slot *const slots[], size_t n_slots)
{
	assert(n_slots > 0);
	size_t per_block = choose_slots_per_block(slots, n_slots);
	GByteArray *file = sections_begin(&format);
	add_head(file, label, per_block, slots, n_slots);
	add_values(file, slots, n_slots);
	if (are_idle(slots, n_slots))
		return sections_finish(file);

	add_tables(file, tables, n_slots == 1);
	for (size_t i = 0; i < n_slots; i += per_block)
		add_block(file, tables, slots + i, MIN(per_block, n_slots - i), n_slots == 1);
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

	p->block.version = sections_version(p->sections);
	p->has_values = sections_count(p->sections, TAG_VALUES);
	p->is_idle = p->block.version > 1 && !sections_count(p->sections, TAG_TABLES) &&
		     !sections_count(p->sections, TAG_BLOCK);
	struct cursor c = cursor_of_bytes(p->head);
	p->label.target = cursor_string(&c);
	p->label.host = cursor_string(&c);
	p->slots_per_block = cursor_varint(&c);
	if (p->slots_per_block == 0 || p->slots_per_block > MAX_BLOCK_SLOTS)
		return -EBADMSG;
	r = pack_take_summaries(&c, &p->summaries, &p->n_slots, &p->unread_1);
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
	g_bytes_unref(p->bodies);
	g_clear_pointer(&p->block.standing, g_array_unref);
	values_reader_free(p->values);
	g_free(p->unread_1);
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

int pack_values(struct pack *p, size_t index, struct slot_values **ret)
{
	assert(index < p->n_slots);
	g_autoptr(GBytes) content = NULL;
	int r;
	if (p->has_values && !p->values &&
	    ((r = sections_read(p->sections, TAG_VALUES, 0, PACK_MAX_SECTION_BYTES, &content)) <
		     0 ||
	     (r = values_reader_open(content, p->n_slots, &p->values)) < 0))
		return r;
	*ret = NULL;
	if (p->values)
		values_reader_take(p->values, index, ret);
	if (p->unread_1)
		slot_values_count(ret, PACK_1_LANGUAGE "_unread", p->unread_1[index]);
	return 0;
}

static int decode_tables(struct pack *p)
{
	/* Check all the blocks first. Otherwise a report would count the slots before a damaged
	 * block, and then also say that they are missing. */
	if (!sections_intact(p->sections, TAG_BLOCK))
		return -EBADMSG;
	if (p->is_idle) {
		p->tables = slot_tables_new();
		return 0;
	}
	g_autoptr(GBytes) content = NULL;
	int r = sections_read(p->sections, TAG_TABLES, 0, PACK_MAX_SECTION_BYTES, &content);
	if (r < 0)
		return r;
	struct cursor c = cursor_of_bytes(content);
	return pack_take_tables(&c, p->block.version, &p->tables);
}

int pack_tables(struct pack *p, const struct slot_tables **ret)
{
	int r = p->tables ? 0 : decode_tables(p);
	if (r == 0)
		*ret = p->block.tables = p->tables;
	return r;
}

void pack_select(struct pack *p, pack_labels_fn *wants, void *context)
{
	p->block.wants = wants;
	p->block.context = context;
}

static int open_block(struct pack *p, size_t block_index)
{
	g_clear_pointer(&p->bodies, g_bytes_unref);
	int r = sections_read(p->sections, TAG_BLOCK, block_index, PACK_MAX_SECTION_BYTES,
			      &p->bodies);
	if (r < 0)
		return r;
	p->rest = cursor_of_bytes(p->bodies);
	p->next_index = block_index * p->slots_per_block;
	g_clear_pointer(&p->block.standing, g_array_unref);
	p->block.standing = g_array_new(FALSE, FALSE, sizeof(struct slot_sample));
	return 0;
}

static int take_body(struct pack *p, size_t index, struct slot *s)
{
	size_t block_index = index / p->slots_per_block;
	bool is_ahead = p->bodies && index >= p->next_index &&
			(p->next_index - 1) / p->slots_per_block == block_index;
	int r = is_ahead ? 0 : open_block(p, block_index);
	for (; r == 0 && p->next_index <= index; p->next_index++) {
		uint64_t size = cursor_varint(&p->rest);
		const void *bytes = cursor_bytes(&p->rest, size);
		struct cursor body = cursor_make(bytes, bytes ? size : 0);
		r = cursor_failed(&p->rest) ? -EBADMSG
		    : p->next_index < index ? pack_skip_body(&body, &p->block)
					    : pack_take_body(&body, &p->block, s);
	}
	if (r < 0)
		g_clear_pointer(&p->bodies, g_bytes_unref);
	return r;
}

int pack_slot(struct pack *p, size_t index, struct slot **ret)
{
	auto_free(slot) s = slot_new();
	s->summary = *pack_summary(p, index);
	const struct slot_tables *tables;
	int r = pack_tables(p, &tables);
	if (r < 0 || (r = pack_values(p, index, &s->values)) < 0 ||
	    (!p->is_idle && (r = take_body(p, index, s)) < 0))
		return r;
	*ret = g_steal_pointer(&s);
	return 0;
}
