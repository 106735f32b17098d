#include "store/idle_symbols.h"

#include "base/buffer.h"
#include "base/file.h"
#include "store/folder.h"
#include "store/layout.h"
#include "store/sections.h"

#define TAG_LIST "IDLE"
#define MAX_LIST_BYTES (16U << 20)

static const struct sections_format format = {.magic = "PROFDIDL", .version = 1};

struct entry {
	struct object_id id; /* First, so that an entry is its own key. */
	uint64_t idle_from;
	/* The entry stays, as it does on disk, in case the file is saved and used again. */
	bool removed;
};

struct idle_symbols {
	GHashTable *entries;
	bool unsaved;
};

static guint hash_id(const void *id)
{
	guint hash;
	memcpy(&hash, id, sizeof(hash));
	return hash;
}

static gboolean equal_ids(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct object_id)) == 0;
}

static GHashTable *new_entries(void)
{
	return g_hash_table_new_full(hash_id, equal_ids, g_free, NULL);
}

static void add_entry(GHashTable *entries, const struct object_id *id, uint64_t idle_from)
{
	struct entry *e = g_new(struct entry, 1);
	*e = (struct entry){.id = *id, .idle_from = idle_from};
	g_hash_table_add(entries, e);
}

struct idle_symbols *idle_symbols_new(void)
{
	struct idle_symbols *list = g_new0(struct idle_symbols, 1);
	list->entries = new_entries();
	return list;
}

void idle_symbols_free(struct idle_symbols *list)
{
	if (!list)
		return;
	g_hash_table_unref(list->entries);
	g_free(list);
}

static int read_entries(int dir_fd, GHashTable *entries)
{
	g_autoptr(GBytes) file = NULL;
	g_autoptr(GBytes) content = NULL;
	auto_free(sections) sections = NULL;
	int r = folder_read(dir_fd, LAYOUT_IDLE_SYMBOLS_FILE, &file);
	if (r == 0)
		r = sections_open(file, &format, &sections);
	if (r == 0)
		r = sections_read(sections, TAG_LIST, 0, MAX_LIST_BYTES, &content);
	if (r < 0)
		return r;

	for (struct cursor c = sections_cursor(content); cursor_left(&c);) {
		const struct object_id *id = cursor_bytes(&c, sizeof(*id));
		uint64_t idle_from = cursor_varint(&c);
		if (cursor_failed(&c))
			return -EBADMSG;
		add_entry(entries, id, idle_from);
	}
	return 0;
}

static int write_entries(int dir_fd, GHashTable *entries)
{
	g_autoptr(GByteArray) content = g_byte_array_new();
	GHashTableIter at;
	g_hash_table_iter_init(&at, entries);
	for (struct entry *e; g_hash_table_iter_next(&at, (void **)&e, NULL);) {
		buffer_bytes(content, &e->id, sizeof(e->id));
		buffer_varint(content, e->idle_from);
	}
	GByteArray *file = sections_begin(&format);
	sections_add(file, TAG_LIST, content, SECTION_PLAIN);
	g_autoptr(GBytes) bytes = sections_finish(file);
	return file_write_atomic(dir_fd, LAYOUT_IDLE_SYMBOLS_FILE, g_bytes_get_data(bytes, NULL),
				 g_bytes_get_size(bytes), true);
}

static int save(struct idle_symbols *list, int dir_fd)
{
	int r = list->unsaved ? write_entries(dir_fd, list->entries) : 0;
	list->unsaved = r < 0;
	return r;
}

struct loading {
	struct idle_symbols *list;
	GHashTable *stored;
	uint64_t next_slot;
};

static void load_entry(int symbols_fd, const char *name, void *context)
{
	struct loading *l = context;
	struct object_id id;
	if (folder_is_temporary(name))
		unlinkat(symbols_fd, name, 0);
	if (!layout_parse_symbols_name(name, &id))
		return;
	const struct entry *stored = g_hash_table_lookup(l->stored, &id);
	add_entry(l->list->entries, &id, stored ? stored->idle_from : l->next_slot);
	l->list->unsaved |= !stored;
}

void idle_symbols_load(struct idle_symbols *list, int dir_fd, uint64_t next_slot)
{
	g_autoptr(GHashTable) stored = new_entries();
	int r = read_entries(dir_fd, stored);
	auto_close int symbols_fd = folder_open(dir_fd, LAYOUT_SYMBOLS_DIR);
	if (symbols_fd >= 0)
		folder_list(symbols_fd, load_entry, &(struct loading){list, stored, next_slot});

	/* Whatever is on disk and not in memory would not be taken off when it is used. */
	list->unsaved |= (r < 0 && r != -ENOENT) ||
			 g_hash_table_size(stored) != g_hash_table_size(list->entries);
	save(list, dir_fd); /* On failure, idle_symbols_use() tries again. */
}

int idle_symbols_use(struct idle_symbols *list, int dir_fd, const struct slot_tables *tables)
{
	for (uint32_t i = 0; i < tables->objects.n_items; i++)
		list->unsaved |= g_hash_table_remove(list->entries, &slot_object(tables, i)->id);
	return save(list, dir_fd);
}

bool idle_symbols_sweep(struct idle_symbols *list, int dir_fd, uint64_t first_slot)
{
	auto_close int symbols_fd = folder_open(dir_fd, LAYOUT_SYMBOLS_DIR);
	bool any = false;
	GHashTableIter at;
	g_hash_table_iter_init(&at, list->entries);
	for (struct entry *e; symbols_fd >= 0 && g_hash_table_iter_next(&at, (void **)&e, NULL);) {
		if (e->removed || e->idle_from > first_slot)
			continue;
		g_autofree char *name = layout_symbols_name(&e->id);
		e->removed = unlinkat(symbols_fd, name, 0) == 0;
		any |= e->removed;
	}
	return any;
}
