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

#define TAG_SUMS "SUMS"
#define TAG_HEAD "HEAD"
#define TAG_VALUES "VALS"
#define TAG_TABLES "TABL"
#define TAG_BLOCK "BODY"
#define BLOCK_SAMPLES 32768
#define MAX_BLOCK_SLOTS 1024
#define DISK_BLOCK_BYTES 4096
/* Sums that exceed either limit would save a reader little, and are not stored. */
#define MAX_RUNS 32
#define MAX_SUMS_BYTES (4 << 20)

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
		     const struct slot_summary summaries[], size_t n_slots)
{
	g_autoptr(GByteArray) head = g_byte_array_new();
	buffer_string(head, label->target);
	buffer_string(head, label->host);
	buffer_varint(head, slots_per_block);
	pack_put_summaries(head, summaries, n_slots);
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

/* The sums are made from the encoded values, just as a reader would make them. */
static void add_sums(GByteArray *file, const struct pack_label *label,
		     const struct slot_summary summaries[], size_t n_slots,
		     const GByteArray *values)
{
	g_autoptr(GBytes) bytes = g_bytes_new_static(values->data, values->len);
	auto_free(values_reader) reader = NULL;
	if (values->len && values_reader_open(bytes, n_slots, &reader) < 0)
		return;
	auto_free(summer) summer = summer_of_parts(label, summaries, reader);
	for (size_t i = 0, n_runs = 0; i < n_slots; i = summer_add_run(summer, i, n_slots))
		if (++n_runs > MAX_RUNS)
			return;
	g_autoptr(GByteArray) content = g_byte_array_new();
	pack_put_sums(content, summer_sums(summer));
	if (content->len <= MAX_SUMS_BYTES)
		sections_add(file, TAG_SUMS, content, SECTION_PLAIN);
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
	auto_free(values_writer) w = values_writer_new();
	for (size_t i = 0; i < n_slots; i++)
		values_writer_add(w, slots[i]->values);
	return pack_encode_with(label, tables, slots, n_slots, w);
}

GBytes *pack_encode_with(const struct pack_label *label, const struct slot_tables *tables,
			 struct slot *const slots[], size_t n_slots, const struct values_writer *w)
{
	assert(n_slots > 0);
	g_autofree struct slot_summary *summaries = g_new(struct slot_summary, n_slots);
	for (size_t i = 0; i < n_slots; i++)
		summaries[i] = slots[i]->summary;
	g_autoptr(GByteArray) values = g_byte_array_new();
	values_writer_put(values, w);

	size_t per_block = choose_slots_per_block(slots, n_slots);
	GByteArray *file = sections_begin(&format);
	if (n_slots > 1)
		add_sums(file, label, summaries, n_slots, values);
	add_head(file, label, per_block, summaries, n_slots);
	if (values->len)
		sections_add(file, TAG_VALUES, values, SECTION_PLAIN);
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

static int open_values(struct pack *p)
{
	if (!p->has_values || p->values)
		return 0;
	g_autoptr(GBytes) content = NULL;
	int r = sections_read(p->sections, TAG_VALUES, 0, PACK_MAX_SECTION_BYTES, &content);
	return r < 0 ? r : values_reader_open(content, p->n_slots, &p->values);
}

int summer_new(struct pack *p, struct summer **ret)
{
	int r = open_values(p);
	if (r == 0)
		*ret = summer_of_parts(&p->label, p->summaries, p->values);
	return r;
}

int pack_sums_read(int fd, struct pack_sums **ret)
{
	g_autoptr(GBytes) content = NULL;
	int r = sections_read_first(fd, &format, TAG_SUMS, MAX_SUMS_BYTES, &content);
	return r < 0 ? r : pack_take_sums(content, ret);
}

int pack_stored_sums(const struct pack *p, struct pack_sums **ret)
{
	if (!sections_count(p->sections, TAG_SUMS))
		return -ENODATA;
	g_autoptr(GBytes) content = NULL;
	int r = sections_read(p->sections, TAG_SUMS, 0, MAX_SUMS_BYTES, &content);
	return r < 0 ? r : pack_take_sums(content, ret);
}

int pack_value_names(const struct pack *p, struct pack_sums **ret)
{
	auto_free(pack_sums) sums = pack_sums_new(NULL);
	if (p->has_values) {
		int r = sections_read(p->sections, TAG_VALUES, 0, PACK_MAX_SECTION_BYTES,
				      &sums->content);
		if (r < 0)
			return r;
		struct cursor c = cursor_of_bytes(sums->content);
		value_names_take(&c, &(struct value_names){sums->strings, sums->series});
		if (cursor_failed(&c))
			return -EBADMSG;
	}
	*ret = g_steal_pointer(&sums);
	return 0;
}

int pack_values(struct pack *p, size_t index, struct slot_values **ret)
{
	assert(index < p->n_slots);
	int r = open_values(p);
	if (r < 0)
		return r;
	*ret = NULL;
	if (p->values)
		values_reader_take(p->values, index, p->block.wants, p->block.context, ret);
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

int pack_slot_body(struct pack *p, size_t index, struct slot **ret)
{
	auto_free(slot) s = slot_new();
	s->summary = *pack_summary(p, index);
	const struct slot_tables *tables;
	int r = pack_tables(p, &tables);
	if (r < 0 || (!p->is_idle && (r = take_body(p, index, s)) < 0))
		return r;
	*ret = g_steal_pointer(&s);
	return 0;
}

int pack_slot(struct pack *p, size_t index, struct slot **ret)
{
	auto_free(slot) s = NULL;
	int r = pack_slot_body(p, index, &s);
	if (r < 0 || (r = pack_values(p, index, &s->values)) < 0)
		return r;
	*ret = g_steal_pointer(&s);
	return 0;
}
