#include "store/folder/saved.h"

#include "base/buffer.h"
#include "store/sections.h"

#define MAGIC "PROFDSAV"
#define MAGIC_BYTES 8
#define VERSION 1
#define HEADER_BYTES 12
#define TRAILER_BYTES 4
#define TAG_HISTORY "HIST"
#define MAX_LIST_BYTES (16U << 20)

static const struct sections_format list_format = {.magic = "PROFDLST", .version = 1};

struct saved_writer {
	saved_output *output;
	void *context;
	GByteArray *list;
	/* The list entries of the history that is being written. */
	GByteArray *packs, *symbols;
	size_t n_packs, n_symbols;
};

static void output_bytes(struct saved_writer *w, GBytes *bytes)
{
	w->output(w->context, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static void output_u32(struct saved_writer *w, uint32_t value)
{
	w->output(w->context, &(uint32_t){htole32(value)}, sizeof(value));
}

struct saved_writer *saved_writer_new(saved_output *output, void *context)
{
	struct saved_writer *w = g_new(struct saved_writer, 1);
	*w = (struct saved_writer){.output = output,
				   .context = context,
				   .list = sections_begin(&list_format),
				   .packs = g_byte_array_new(),
				   .symbols = g_byte_array_new()};
	output(context, MAGIC, MAGIC_BYTES);
	output_u32(w, VERSION);
	return w;
}

void saved_writer_free(struct saved_writer *w)
{
	if (!w)
		return;
	g_clear_pointer(&w->list, g_byte_array_unref);
	g_byte_array_unref(w->packs);
	g_byte_array_unref(w->symbols);
	g_free(w);
}

void saved_writer_add_pack(struct saved_writer *w, const struct catalog_entry *slots, GBytes *pack)
{
	output_bytes(w, pack);
	buffer_varint(w->packs, slots->first_slot);
	buffer_varint(w->packs, slots->last_slot);
	buffer_varint(w->packs, g_bytes_get_size(pack));
	w->n_packs++;
}

void saved_writer_add_symbols(struct saved_writer *w, const struct object_id *id, GBytes *symbols)
{
	output_bytes(w, symbols);
	buffer_bytes(w->symbols, id, sizeof(*id));
	buffer_varint(w->symbols, g_bytes_get_size(symbols));
	w->n_symbols++;
}

void saved_writer_end_history(struct saved_writer *w, const struct pack_label *label)
{
	g_autoptr(GByteArray) record = g_byte_array_new();
	buffer_string(record, label->target);
	buffer_string(record, label->host);
	buffer_varint(record, w->n_packs);
	buffer_bytes(record, w->packs->data, w->packs->len);
	buffer_varint(record, w->n_symbols);
	buffer_bytes(record, w->symbols->data, w->symbols->len);
	sections_add(w->list, TAG_HISTORY, record, SECTION_PLAIN);
	g_byte_array_set_size(w->packs, 0);
	g_byte_array_set_size(w->symbols, 0);
	w->n_packs = w->n_symbols = 0;
}

void saved_writer_finish(struct saved_writer *w)
{
	g_autoptr(GBytes) list = sections_finish(g_steal_pointer(&w->list));
	output_bytes(w, list);
	output_u32(w, (uint32_t)g_bytes_get_size(list));
}

/* A pack or a symbol file within the saved file. */
struct member {
	struct object_id id;        /* Set for a symbol file. It comes first, for bsearch(). */
	struct catalog_entry slots; /* Set for a pack. */
	const uint8_t *data;
	size_t size;
};

struct saved_history {
	GBytes *file;
	GBytes *record; /* The label points into it. */
	struct pack_label label;
	GArray *packs, *symbols; /* struct member */
};

void saved_history_free(struct saved_history *h)
{
	if (!h)
		return;
	g_bytes_unref(h->file);
	g_bytes_unref(h->record);
	g_array_unref(h->packs);
	g_array_unref(h->symbols);
	g_free(h);
}

static const struct member *member_at(GArray *members, size_t index)
{
	return &g_array_index(members, struct member, index);
}

static int compare_ids(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct object_id));
}

/* Members lie in the order in which they are listed, so each size says where the next starts. */
static void take_member(struct cursor *c, struct cursor *body, struct member m, GArray *members)
{
	m.size = cursor_varint(c);
	m.data = cursor_bytes(body, m.size);
	if (!m.size || cursor_failed(body))
		cursor_fail(c);
	g_array_append_val(members, m);
}

static void take_packs(struct cursor *c, struct cursor *body, GArray *packs)
{
	uint64_t next_slot = 0;
	for (uint64_t n = cursor_varint(c); n > 0 && !cursor_failed(c); n--) {
		struct member m = {.slots.first_slot = cursor_varint(c)};
		m.slots.last_slot = cursor_varint(c);
		if (m.slots.first_slot < next_slot || m.slots.last_slot < m.slots.first_slot ||
		    m.slots.last_slot > INT64_MAX)
			cursor_fail(c);
		next_slot = m.slots.last_slot + 1;
		take_member(c, body, m, packs);
	}
}

static void take_symbols(struct cursor *c, struct cursor *body, GArray *symbols)
{
	for (uint64_t n = cursor_varint(c); n > 0 && !cursor_failed(c); n--) {
		const struct object_id *id = cursor_bytes(c, sizeof(*id));
		if (id &&
		    (!symbols->len || compare_ids(member_at(symbols, symbols->len - 1), id) < 0))
			take_member(c, body, (struct member){.id = *id}, symbols);
		else
			cursor_fail(c);
	}
}

/* Reads one history's record from the list. `room` is the number of bytes that this record and the
 * later ones may still decompress to. */
static int take_history(GBytes *file, const struct sections *list, size_t index, size_t *room,
			struct cursor *body, GPtrArray *histories)
{
	auto_free(saved_history) h = g_new(struct saved_history, 1);
	*h = (struct saved_history){.file = g_bytes_ref(file),
				    .packs = g_array_new(FALSE, FALSE, sizeof(struct member)),
				    .symbols = g_array_new(FALSE, FALSE, sizeof(struct member))};
	int r = sections_read(list, TAG_HISTORY, index, *room, &h->record);
	if (r < 0)
		return r;
	*room -= g_bytes_get_size(h->record);
	struct cursor c = cursor_of_bytes(h->record);
	h->label.target = cursor_string(&c);
	h->label.host = cursor_string(&c);
	take_packs(&c, body, h->packs);
	take_symbols(&c, body, h->symbols);
	if (cursor_failed(&c) || !h->packs->len)
		return -EBADMSG;
	g_ptr_array_add(histories, g_steal_pointer(&h));
	return 0;
}

bool saved_has_magic(GBytes *file)
{
	return g_bytes_get_size(file) >= MAGIC_BYTES &&
	       memcmp(g_bytes_get_data(file, NULL), MAGIC, MAGIC_BYTES) == 0;
}

/* Finds the list, and the members that lie between the header and it. */
static int open_list(GBytes *file, struct sections **ret, struct cursor *ret_body)
{
	size_t size;
	const uint8_t *data = g_bytes_get_data(file, &size);
	if (!saved_has_magic(file) || size < HEADER_BYTES + TRAILER_BYTES)
		return -EBADMSG;
	struct cursor header = cursor_make(data + MAGIC_BYTES, HEADER_BYTES - MAGIC_BYTES);
	uint32_t version = cursor_u32(&header);
	if (version != VERSION)
		return version > VERSION ? -EPROTONOSUPPORT : -EBADMSG;

	struct cursor trailer = cursor_make(data + size - TRAILER_BYTES, TRAILER_BYTES);
	size_t list_size = cursor_u32(&trailer), between = size - HEADER_BYTES - TRAILER_BYTES;
	if (list_size > MIN(between, MAX_LIST_BYTES))
		return -EBADMSG;
	g_autoptr(GBytes) list =
		g_bytes_new_from_bytes(file, size - TRAILER_BYTES - list_size, list_size);
	*ret_body = cursor_make(data + HEADER_BYTES, between - list_size);
	return sections_open(list, &list_format, ret);
}

int saved_open(GBytes *file, GPtrArray **ret)
{
	auto_free(sections) list = NULL;
	struct cursor body;
	int r = open_list(file, &list, &body);
	if (r < 0)
		return r;
	size_t n = sections_count(list, TAG_HISTORY);
	if (n > SAVED_MAX_HISTORIES)
		return -EBADMSG;

	g_autoptr(GPtrArray) histories =
		g_ptr_array_new_with_free_func((GDestroyNotify)saved_history_free);
	size_t room = MAX_LIST_BYTES;
	for (size_t i = 0; i < n && r == 0; i++)
		r = take_history(file, list, i, &room, &body, histories);
	if (r == 0)
		*ret = g_steal_pointer(&histories);
	return r;
}

const struct pack_label *saved_label(const struct saved_history *h)
{
	return &h->label;
}

size_t saved_n_entries(const struct saved_history *h)
{
	return h->packs->len;
}

const struct catalog_entry *saved_entry(const struct saved_history *h, size_t index)
{
	return &member_at(h->packs, index)->slots;
}

static GBytes *member_bytes(const struct saved_history *h, const struct member *m)
{
	const uint8_t *start = g_bytes_get_data(h->file, NULL);
	return g_bytes_new_from_bytes(h->file, (size_t)(m->data - start), m->size);
}

int saved_read(const struct saved_history *h, size_t index, struct pack **ret)
{
	const struct member *m = member_at(h->packs, index);
	g_autoptr(GBytes) bytes = member_bytes(h, m);
	auto_free(pack) pack = NULL;
	int r = pack_open(bytes, &pack);
	if (r < 0)
		return r;
	size_t n = pack_n_slots(pack);
	if (!n || pack_summary(pack, 0)->number != m->slots.first_slot ||
	    pack_summary(pack, n - 1)->number != m->slots.last_slot)
		return -EBADMSG;
	*ret = g_steal_pointer(&pack);
	return 0;
}

int saved_read_symbols(const struct saved_history *h, const struct object_id *id, GBytes **ret)
{
	if (!h->symbols->len)
		return -ENOENT;
	const struct member *m =
		bsearch(id, h->symbols->data, h->symbols->len, sizeof(*m), compare_ids);
	if (!m)
		return -ENOENT;
	*ret = member_bytes(h, m);
	return 0;
}
