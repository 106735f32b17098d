#include "store/history/symbol_uses.h"

#include "base/buffer.h"
#include "store/folder/folder.h"
#include "store/sections.h"

#define TAG_USES "USES"
#define MAX_CONTENT_BYTES (16U << 20)
#define SAVE_EVERY_SLOTS 256

static const struct sections_format format = {.magic = "PROFDUSE", .version = 1};

enum need {
	NEED_UNPINNED,
	NEED_ONLY_PINNED,
	NEED_NONE,
};

struct entry {
	struct object_id id; /* First, so that an entry is its own key. */
	struct slot_range slots;
	bool has_slots, has_file;
	bool is_stranger; /* The file existed at startup, but the cache had no entry for it. */
	uint64_t bytes;
	enum need need;
};

struct symbol_uses {
	GHashTable *entries;
	uint64_t unread, unread_end; /* The range of slots that still has to be read. */
	/* The cache on disk covers the slots below this number. */
	uint64_t saved_end;
};

#define foreach_entry(e, at, u)                      \
	GHashTableIter at;                           \
	g_hash_table_iter_init(&(at), (u)->entries); \
	for (struct entry * (e); g_hash_table_iter_next(&(at), (void **)&(e), NULL);)

struct symbol_uses *symbol_uses_new(void)
{
	struct symbol_uses *u = g_new0(struct symbol_uses, 1);
	u->entries = g_hash_table_new_full(object_id_hash, object_id_equal, g_free, NULL);
	return u;
}

void symbol_uses_free(struct symbol_uses *u)
{
	if (!u)
		return;
	g_hash_table_unref(u->entries);
	g_free(u);
}

static struct entry *ensure_entry(struct symbol_uses *u, const struct object_id *id)
{
	struct entry *e = g_hash_table_lookup(u->entries, id);
	if (!e) {
		e = g_new0(struct entry, 1);
		e->id = *id;
		g_hash_table_add(u->entries, e);
	}
	return e;
}

static void add_use(struct entry *e, struct slot_range slots)
{
	e->slots.first = e->has_slots ? MIN(e->slots.first, slots.first) : slots.first;
	e->slots.last = MAX(e->slots.last, slots.last);
	e->has_slots = true;
	e->need = NEED_UNPINNED;
}

static int read_cache(struct symbol_uses *u, int dir_fd)
{
	g_autoptr(GBytes) file = NULL;
	g_autoptr(GBytes) content = NULL;
	auto_free(sections) sections = NULL;
	int r = folder_read(dir_fd, LAYOUT_SYMBOL_USES_FILE, &file);
	if (r < 0 || (r = sections_open(file, &format, &sections)) < 0 ||
	    (r = sections_read(sections, TAG_USES, 0, MAX_CONTENT_BYTES, &content)) < 0)
		return r;

	struct cursor c = cursor_of_bytes(content);
	u->saved_end = cursor_varint(&c);
	for (uint64_t n = cursor_varint(&c); n > 0 && !cursor_failed(&c); n--) {
		const struct object_id *id = cursor_bytes(&c, sizeof(*id));
		struct slot_range slots = {.first = cursor_varint(&c)};
		slots.last = cursor_varint(&c);
		if (!cursor_failed(&c))
			add_use(ensure_entry(u, id), slots);
	}
	return cursor_failed(&c) ? -EBADMSG : 0;
}

/* Errors are ignored. A missing or old cache only means more reading at the next start. */
static void write_cache(struct symbol_uses *u, int dir_fd, uint64_t end)
{
	g_autoptr(GByteArray) records = g_byte_array_new();
	size_t n = 0;
	foreach_entry(e, at, u) {
		if (!e->has_slots)
			continue;
		buffer_bytes(records, &e->id, sizeof(e->id));
		buffer_varint(records, e->slots.first);
		buffer_varint(records, e->slots.last);
		n++;
	}
	g_autoptr(GByteArray) content = g_byte_array_new();
	buffer_varint(content, end);
	buffer_varint(content, n);
	buffer_bytes(content, records->data, records->len);

	GByteArray *file = sections_begin(&format);
	sections_add(file, TAG_USES, content, SECTION_PLAIN);
	g_autoptr(GBytes) bytes = sections_finish(file);
	folder_write(dir_fd, LAYOUT_SYMBOL_USES_FILE, bytes, false);
	u->saved_end = end;
}

static void measure_file(int symbols_fd, const char *name, void *uses)
{
	struct object_id id;
	if (!layout_parse_symbols_name(name, &id))
		return;
	struct entry *e = ensure_entry(uses, &id);
	e->has_file = true;
	e->bytes = folder_file_bytes(symbols_fd, name);
}

static void measure_or_clear_up(int symbols_fd, const char *name, void *uses)
{
	if (folder_is_temporary(name))
		unlinkat(symbols_fd, name, 0);
	measure_file(symbols_fd, name, uses);
}

void symbol_uses_measure(struct symbol_uses *u, int dir_fd)
{
	foreach_entry(e, at, u) {
		e->has_file = false;
		e->bytes = 0;
	}
	auto_close int fd = folder_open(dir_fd, LAYOUT_SYMBOLS_DIR);
	if (fd >= 0)
		folder_list(fd, measure_file, u);
}

void symbol_uses_load(struct symbol_uses *u, int dir_fd, const struct inventory *inventory)
{
	/* After a power cut, the cache may cover slots that never reached the disk. Discard it
	 * then. */
	if (read_cache(u, dir_fd) < 0 || u->saved_end > inventory->next_stored) {
		unlinkat(dir_fd, LAYOUT_SYMBOL_USES_FILE, 0);
		g_hash_table_remove_all(u->entries);
		u->saved_end = 0;
	}
	u->unread = u->saved_end;
	/* The extra slot forces one catch-up even if no slot is unread. That is where files with
	 * is_stranger are dealt with. */
	u->unread_end = inventory->next_stored + 1;

	auto_close int fd = folder_open(dir_fd, LAYOUT_SYMBOLS_DIR);
	if (fd >= 0)
		folder_list(fd, measure_or_clear_up, u);
	foreach_entry(e, at, u) {
		e->is_stranger = u->saved_end && !e->has_slots;
	}
}

bool symbol_uses_complete(const struct symbol_uses *u)
{
	return u->unread >= u->unread_end;
}

static bool note_tables(struct symbol_uses *u, const struct slot_tables *tables,
			struct slot_range slots)
{
	bool revived = false;
	for (uint32_t i = 0; i < tables->objects.n_items; i++) {
		struct entry *e = ensure_entry(u, &slot_object(tables, i)->id);
		revived |= e->need != NEED_UNPINNED;
		add_use(e, slots);
	}
	return revived;
}

static void note_file(struct symbol_uses *u, int dir_fd, const struct slot_file *file)
{
	auto_free(pack) pack = NULL;
	const struct slot_tables *tables;
	if (folder_read_pack(dir_fd, file, &pack) == 0 && pack_tables(pack, &tables) == 0) {
		note_tables(u, tables, file->slots);
		return;
	}
	/* The file cannot be read, but a later attempt or another version may succeed. Assume that
	 * it needs every symbol file. */
	foreach_entry(e, at, u) {
		add_use(e, file->slots);
	}
}

uint64_t symbol_uses_catch_up(struct symbol_uses *u, int dir_fd, const struct inventory *inventory,
			      uint64_t max_slots)
{
	uint64_t n_slots = 0;
	struct slot_file file;
	for (; inventory_find(inventory, u->unread, &file) && file.slots.first < u->unread_end;
	     u->unread = file.slots.last + 1) {
		if (n_slots >= max_slots)
			return n_slots;
		note_file(u, dir_fd, &file);
		n_slots += range_length(file.slots);
	}

	/* A symbol file that the cache did not know may have been restored along with old slots.
	 * Assume that all the slots which the cache covers use it. */
	foreach_entry(e, at, u) {
		if (e->is_stranger && !e->has_slots)
			add_use(e, (struct slot_range){0, u->saved_end - 1});
		e->is_stranger = false;
	}
	u->unread = u->unread_end;
	if (inventory->next_stored >= u->saved_end + SAVE_EVERY_SLOTS)
		write_cache(u, dir_fd, inventory->next_stored);
	return n_slots;
}

bool symbol_uses_note(struct symbol_uses *u, int dir_fd, const struct slot_tables *tables,
		      uint64_t number)
{
	bool revived = note_tables(u, tables, (struct slot_range){number, number});
	if (symbol_uses_complete(u) && number + 1 >= u->saved_end + SAVE_EVERY_SLOTS)
		write_cache(u, dir_fd, number + 1);
	return revived;
}

static bool is_used_by(const struct entry *e, const GArray *slots)
{
	return e->has_slots && ranges_find(slots, e->slots, NULL);
}

uint64_t symbol_uses_bytes(const struct symbol_uses *u, const GArray *slots)
{
	uint64_t bytes = 0;
	foreach_entry(e, at, u) {
		bytes += is_used_by(e, slots) ? e->bytes : 0;
	}
	return bytes;
}

struct symbol_totals symbol_uses_sort_out(struct symbol_uses *u, const GArray *unpinned,
					  const GArray *pinned)
{
	struct symbol_totals totals = {0};
	foreach_entry(e, at, u) {
		bool by_unpinned = is_used_by(e, unpinned), by_pinned = is_used_by(e, pinned);
		bool unused = !by_unpinned && !by_pinned && symbol_uses_complete(u);
		e->need = unused ? NEED_NONE : by_unpinned ? NEED_UNPINNED : NEED_ONLY_PINNED;
		totals.all_bytes += e->bytes;
		totals.unpinned_bytes += by_unpinned ? e->bytes : 0;
		totals.pinned_bytes += by_pinned ? e->bytes : 0;
		totals.unused_bytes += unused ? e->bytes : 0;
		totals.n_unused += unused && e->has_file;
		if (unused && !e->has_file)
			g_hash_table_iter_remove(&at);
	}
	return totals;
}

void symbol_uses_list_unused(const struct symbol_uses *u, GArray *ids)
{
	foreach_entry(e, at, u) {
		if (e->need == NEED_NONE)
			g_array_append_val(ids, e->id);
	}
}

void symbol_uses_remove(struct symbol_uses *u, int dir_fd, const struct object_id *id)
{
	const struct entry *e = g_hash_table_lookup(u->entries, id);
	if (!e || e->need != NEED_NONE)
		return;
	g_autofree char *name = layout_symbols_name(id);
	auto_close int fd = folder_open(dir_fd, LAYOUT_SYMBOLS_DIR);
	if (fd == -ENOENT || (fd >= 0 && (unlinkat(fd, name, 0) == 0 || errno == ENOENT)))
		g_hash_table_remove(u->entries, id);
}
