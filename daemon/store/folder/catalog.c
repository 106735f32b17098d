/* A file's name says which slots it holds, so no file is opened until its slots are asked for.
 *
 * Readers take no lock, so the daemon can pack slot files or cut a pack down at any moment. It
 * always puts a new pack in place before it removes the files that the pack replaces, so a slot
 * that is kept is in at least one file at all times. Where files overlap, the widest is used.
 *
 * The entries are fixed when the catalog is opened. If an entry's file has gone when it is read,
 * the folder is listed again, and the entry's slots are copied from the files that hold them into a
 * pack in memory. Skipping a missing file instead would leave a hole in every report that ran
 * during packing. */
#include "store/folder/catalog.h"

#include <assert.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "store/folder/folder.h"
#include "store/pack/pack_builder.h"

/* File times come from a clock that lags by a tick, and some file systems keep whole seconds. */
#define FILE_TIME_SLACK_S 1
#define MAX_NEW_LISTINGS 8

struct item {
	struct slot_range slots; /* The file's slots, without those that an earlier item has. */
	struct slot_file file;
};

struct catalog {
	int dir_fd;
	struct catalog_entry *entries;
	GArray *items; /* A struct item for each entry. */
	/* The latest listing. It is `items` itself until a file is found missing. */
	GArray *latest;
	/* Caches the file in which moved slots were last found. The next ones are likely there
	 * too. */
	struct pack *new_home;
	struct slot_file new_home_file;
};

static const struct item *item_at(const GArray *items, size_t index)
{
	return &g_array_index(items, struct item, index);
}

static void collect_file(int dir_fd, const char *name, void *files)
{
	struct slot_file file;
	if (layout_parse_file_name(name, &file))
		g_array_append_val(files, file);
}

/* A listing that runs during packing can miss both the new pack and the files that it replaces. A
 * second listing then sees the pack, so a folder that has just changed is listed twice. */
static int list_files(int dir_fd, GArray *files)
{
	time_t started_s = (time_t)(clock_ns(CLOCK_REALTIME) / NSEC_PER_SEC);
	struct stat st;
	int r = folder_list(dir_fd, collect_file, files);
	if (r == 0 && (fstat(dir_fd, &st) < 0 || st.st_mtime >= started_s - FILE_TIME_SLACK_S))
		r = folder_list(dir_fd, collect_file, files);
	return r;
}

static int list_items(int dir_fd, GArray **ret)
{
	g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(struct slot_file));
	int r = list_files(dir_fd, files);
	if (r < 0)
		return r;
	folder_sort_files(files);

	*ret = g_array_new(FALSE, FALSE, sizeof(struct item));
	uint64_t next = 0;
	for (guint i = 0; i < files->len; i++) {
		struct slot_file file = g_array_index(files, struct slot_file, i);
		if (file.slots.last < next)
			continue;
		struct item item = {{MAX(file.slots.first, next), file.slots.last}, file};
		g_array_append_val(*ret, item);
		next = file.slots.last + 1;
	}
	return 0;
}

int catalog_open(int dir_fd, struct catalog **ret)
{
	GArray *items;
	int r = list_items(dir_fd, &items);
	if (r < 0)
		return r;
	struct catalog *c = g_new(struct catalog, 1);
	*c = (struct catalog){.dir_fd = dir_fd,
			      .entries = g_new(struct catalog_entry, items->len),
			      .items = items,
			      .latest = g_array_ref(items)};
	for (guint i = 0; i < items->len; i++)
		c->entries[i] = (struct catalog_entry){item_at(items, i)->slots.first,
						       item_at(items, i)->slots.last};
	*ret = c;
	return 0;
}

void catalog_free(struct catalog *c)
{
	if (!c)
		return;
	g_free(c->entries);
	g_array_unref(c->items);
	g_array_unref(c->latest);
	pack_free(c->new_home);
	g_free(c);
}

size_t catalog_n_entries(const struct catalog *c)
{
	return c->items->len;
}

const struct catalog_entry *catalog_entry(const struct catalog *c, size_t index)
{
	assert(index < c->items->len);
	return &c->entries[index];
}

char *catalog_entry_name(const struct catalog *c, size_t index)
{
	return layout_file_name(&item_at(c->items, index)->file);
}

static int open_new_home(struct catalog *c, const struct slot_file *file)
{
	if (c->new_home && range_covers(c->new_home_file.slots, file->slots))
		return 0;
	g_clear_pointer(&c->new_home, pack_free);
	c->new_home_file = *file;
	return folder_read_pack(c->dir_fd, file, &c->new_home);
}

/* Builds a pack of the wanted slots from the files in the latest listing. Returns -ESTALE if one of
 * those files has gone too. */
static int gather(struct catalog *c, struct slot_range wanted, struct pack **ret)
{
	auto_free(pack_builder) builder = pack_builder_new();
	for (guint i = ranges_search(c->latest, wanted.first);
	     i < c->latest->len && item_at(c->latest, i)->slots.first <= wanted.last; i++) {
		const struct item *item = item_at(c->latest, i);
		int r = open_new_home(c, &item->file);
		if (r == 0)
			r = pack_builder_add_from(builder, c->new_home,
						  range_common(item->slots, wanted));
		if (r < 0)
			return r == -ENOENT ? -ESTALE : r;
	}
	if (!pack_builder_n_slots(builder))
		return -ENOENT;
	g_autoptr(GBytes) bytes = pack_builder_finish(builder, pack_label(c->new_home));
	return pack_open(bytes, ret);
}

int catalog_read(struct catalog *c, size_t index, struct pack **ret)
{
	assert(index < c->items->len);
	const struct item *item = item_at(c->items, index);
	bool is_whole_file = range_covers(item->slots, item->file.slots);
	int r = is_whole_file ? folder_read_pack(c->dir_fd, &item->file, ret) : -ENOENT;
	if (r != -ENOENT)
		return r;

	for (int n = 0; (r = gather(c, item->slots, ret)) == -ESTALE; n++) {
		GArray *items;
		r = n < MAX_NEW_LISTINGS ? list_items(c->dir_fd, &items) : -ESTALE;
		if (r < 0)
			break;
		g_array_unref(c->latest);
		c->latest = items;
	}
	return r;
}

int catalog_read_sums(const struct catalog *c, size_t index, struct pack_sums **ret)
{
	assert(index < c->items->len);
	const struct item *item = item_at(c->items, index);
	if (!item->file.packed || !range_covers(item->slots, item->file.slots))
		return -ENODATA;
	g_autofree char *name = layout_file_name(&item->file);
	auto_close int fd =
		openat(c->dir_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return fd < 0 ? -errno : pack_sums_read(fd, ret);
}
