#include "query/read/source.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/compare.h"
#include "base/os/file.h"
#include "store/folder/layout.h"
#include "store/folder/pins.h"
#include "store/folder/saved.h"

struct source {
	char *name, *target;
	char *path;        /* NULL if it is the same as `name`. */
	bool in_root;      /* It was found in a root, and not named directly. */
	struct stat place; /* Its folder or file. */
	guint part;        /* Which of a saved file's histories it is. */

	/* A source is either a folder, */
	int fd;
	struct catalog *catalog;
	/* or a history in a saved file, */
	struct saved_history *saved;
	/* or a single pack. */
	GBytes *file;
	struct catalog_entry file_entry;
};

static void source_free(struct source *s)
{
	if (!s)
		return;
	catalog_free(s->catalog);
	saved_history_free(s->saved);
	g_bytes_unref(s->file);
	close_fd(&s->fd);
	g_free(s->name);
	g_free(s->path);
	g_free(s->target);
	g_free(s);
}
DEFINE_AUTO_FREE(source)

bool source_is_saved(const struct source *s)
{
	return s->saved;
}

GPtrArray *sources_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)source_free);
}

const char *source_target(const struct source *s)
{
	return s->target;
}

const char *source_name(const struct source *s)
{
	return s->name;
}

const char *source_path(const struct source *s)
{
	return s->path ?: s->name;
}

uid_t source_writer(const struct source *s)
{
	return s->place.st_mode & (S_IWOTH | (s->place.st_uid ? 0 : S_IWGRP)) ? RIGHTS_NO_ID
									      : s->place.st_uid;
}

size_t source_n_entries(const struct source *s)
{
	if (s->saved)
		return saved_n_entries(s->saved);
	return s->catalog ? catalog_n_entries(s->catalog) : 1;
}

const struct catalog_entry *source_entry(const struct source *s, size_t index)
{
	if (s->saved)
		return saved_entry(s->saved, index);
	return s->catalog ? catalog_entry(s->catalog, index) : &s->file_entry;
}

int source_read(const struct source *s, size_t index, struct pack **ret)
{
	if (s->saved)
		return saved_read(s->saved, index, ret);
	return s->catalog ? catalog_read(s->catalog, index, ret) : pack_open(s->file, ret);
}

/* Whether the sums are those of all the entry's slots, and of no others. */
static bool sums_match(const struct pack_sums *sums, const struct catalog_entry *entry)
{
	uint64_t next = entry->first_slot;
	for (guint i = 0; i < sums->runs->len; i++) {
		if (sums_run(sums, i)->summary.number != next)
			return false;
		next += 1 + sums_run(sums, i)->summary.n_more_slots;
	}
	return next - 1 == entry->last_slot;
}

int source_read_sums(const struct source *s, size_t index, struct pack_sums **ret)
{
	auto_free(pack) pack = NULL;
	auto_free(pack_sums) sums = NULL;
	int r = s->catalog ? catalog_read_sums(s->catalog, index, &sums)
			   : source_read(s, index, &pack) ?: pack_stored_sums(pack, &sums);
	if (r != 0)
		return r;
	if (!sums_match(sums, source_entry(s, index)))
		return -EBADMSG;
	*ret = g_steal_pointer(&sums);
	return 0;
}

int source_find_summary(const struct source *s, uint64_t number, struct slot_summary *ret)
{
	size_t index = source_n_entries(s) - 1;
	while (index && source_entry(s, index)->first_slot > number)
		index--;
	auto_free(pack) pack = NULL;
	int r = source_read(s, index, &pack);
	for (size_t i = 0; r == 0 && i < pack_n_slots(pack); i++) {
		if (pack_summary(pack, i)->number == number) {
			auto_free(dates) dates = source_read_dates(s);
			pack_correct_date(pack, i, dates_correction_ns(dates, number));
			*ret = *pack_summary(pack, i);
			return 0;
		}
	}
	return r < 0 ? r : -ENOENT;
}

char *source_entry_name(const struct source *s, size_t index)
{
	if (s->saved)
		return g_strdup_printf("A part of %s", s->name);
	if (!s->catalog)
		return g_strdup(s->name);
	g_autofree char *name = catalog_entry_name(s->catalog, index);
	return g_build_filename(s->name, name, NULL);
}

const char *source_strerror(int error)
{
	switch (error) {
	case -EBADMSG:
		return "is damaged, or is not one of profd's files";
	case -EPROTONOSUPPORT:
		return "was written by a newer version of profd";
	case -EACCES:
		return "may not be read by this user";
	default:
		return "cannot be read";
	}
}

static int map_file(int fd, GBytes **ret)
{
	struct stat st;
	if (fstat(fd, &st) < 0 || !S_ISREG(st.st_mode))
		return -EBADMSG;
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
	if (!file)
		return -EIO;
	*ret = g_mapped_file_get_bytes(file);
	return 0;
}

int source_read_symbols(const struct source *s, const struct object_id *id, GBytes **ret)
{
	if (!s->catalog)
		return s->saved ? saved_read_symbols(s->saved, id, ret) : -ENOENT;
	g_autofree char *name = layout_symbols_name(id);
	g_autofree char *path = g_build_filename(LAYOUT_SYMBOLS_DIR, name, NULL);
	auto_close int fd = openat(s->fd, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? -errno : map_file(fd, ret);
}

struct dates *source_read_dates(const struct source *s)
{
	return s->catalog ? dates_read(s->fd) : dates_new();
}

int source_read_pins(const struct source *s, GPtrArray *pins)
{
	int r = s->catalog ? pins_read(pins, s->fd) : 0;
	auto_free(dates) dates = source_read_dates(s);
	for (guint i = 0; i < pins->len; i++)
		pin_correct_time(pins->pdata[i], dates);
	return r;
}

/* A copied folder may have any name, so the target is read from the newest readable pack. */
static char *read_target(const struct source *s)
{
	for (size_t i = source_n_entries(s); i-- > 0;) {
		auto_free(pack) pack = NULL;
		if (source_read(s, i, &pack) == 0)
			return g_strdup(pack_label(pack)->target);
	}
	g_autofree char *folder = g_path_get_basename(s->name);
	return g_strdup(layout_parse_target_dir(folder) ?: folder);
}

static int add_saved(GPtrArray *found, const struct source *whole)
{
	g_autoptr(GPtrArray) histories = NULL;
	int r = saved_open(whole->file, &histories);
	for (guint i = 0; r == 0 && i < histories->len; i++) {
		struct source *s = g_new(struct source, 1);
		*s = (struct source){.place = whole->place,
				     .part = i,
				     .fd = -1,
				     .saved = g_steal_pointer(&histories->pdata[i])};
		const struct pack_label *label = saved_label(s->saved);
		s->target = g_strdup(label->target);
		s->path = g_strdup(whole->name);
		s->name = histories->len == 1
				  ? g_strdup(whole->name)
				  : g_strdup_printf("%s (%s)", whole->name, label->host);
		g_ptr_array_add(found, s);
	}
	return r;
}

static int add_file(GPtrArray *found, const char *name, int fd, const struct stat *place)
{
	auto_free(source) s = g_new(struct source, 1);
	*s = (struct source){.name = g_strdup(name), .place = *place, .fd = -1};
	auto_free(pack) pack = NULL;
	int r = map_file(fd, &s->file);
	if (r == 0 && saved_has_magic(s->file))
		return add_saved(found, s);
	if (r < 0 || (r = pack_open(s->file, &pack)) < 0)
		return r;
	if (!pack_n_slots(pack))
		return 0;
	s->file_entry.first_slot = pack_summary(pack, 0)->number;
	s->file_entry.last_slot = pack_summary(pack, pack_n_slots(pack) - 1)->number;
	s->target = g_strdup(pack_label(pack)->target);
	g_ptr_array_add(found, g_steal_pointer(&s));
	return 0;
}

/* Adds the subfolder `folder` of `fd` as a source, or `fd` itself if `folder` is NULL. A folder
 * without slots is skipped. */
static int add_folder(GPtrArray *found, const char *name, int fd, const char *folder)
{
	auto_free(source) s = g_new(struct source, 1);
	*s = (struct source){.name = g_build_filename(name, folder, NULL), .in_root = folder};
	s->fd = openat(fd, folder ?: ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int r = s->fd < 0 || fstat(s->fd, &s->place) < 0 ? -errno
							 : catalog_open(s->fd, &s->catalog);
	if (r < 0 || !source_n_entries(s))
		return r;
	s->target = folder ? g_strdup(layout_parse_target_dir(folder)) : read_target(s);
	g_ptr_array_add(found, g_steal_pointer(&s));
	return 0;
}

/* Adds the sources in one file or folder. From a root it adds only the target `wanted`, unless that
 * is NULL. */
static int add_place(GPtrArray *found, const char *name, int fd, const char *wanted,
		     struct reply *reply)
{
	struct stat st;
	if (fstat(fd, &st) < 0)
		return -errno;
	if (!S_ISDIR(st.st_mode))
		return add_file(found, name, fd, &st);

	struct dirent **entries;
	int n_entries = scandirat(fd, ".", &entries, NULL, alphasort);
	if (n_entries < 0)
		return -errno;
	for (int i = 0; i < n_entries; i++) {
		const char *folder = entries[i]->d_name, *target = layout_parse_target_dir(folder);
		int r = 0;
		if (target && (!wanted || g_str_equal(target, wanted)))
			r = add_folder(found, name, fd, folder);
		if (r < 0 && r != -ENOTDIR && r != -ENOENT)
			reply_warning(reply, "%s/%s %s.", name, folder, source_strerror(r));
		free(entries[i]);
	}
	free(entries);
	return add_folder(found, name, fd, NULL);
}

/* Returns the names of the distinct targets, sorted and ending with NULL. */
static GPtrArray *list_targets(GPtrArray *sources, bool only_in_roots)
{
	GPtrArray *targets = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	for (guint i = 0; i < sources->len; i++) {
		struct source *s = sources->pdata[i];
		if ((s->in_root || !only_in_roots) &&
		    !g_ptr_array_find_with_equal_func(targets, s->target, g_str_equal, NULL))
			g_ptr_array_add(targets, s->target);
	}
	g_ptr_array_sort(targets, compare_strings);
	return targets;
}

guint sources_count_targets(GPtrArray *sources, bool only_in_roots)
{
	g_autoptr(GPtrArray) targets = list_targets(sources, only_in_roots);
	return targets->len;
}

char *sources_list_targets(GPtrArray *sources, bool only_in_roots)
{
	g_autoptr(GPtrArray) targets = list_targets(sources, only_in_roots);
	return g_strjoinv(", ", (char **)targets->pdata);
}

/* Whether an earlier source is the same folder or file, which must not count twice. */
static bool is_repeat(GPtrArray *sources, guint index)
{
	const struct source *mine = sources->pdata[index];
	for (guint i = 0; i < index; i++) {
		const struct source *other = sources->pdata[i];
		if (other->place.st_dev == mine->place.st_dev &&
		    other->place.st_ino == mine->place.st_ino && other->part == mine->part)
			return true;
	}
	return false;
}

int sources_find(char *const names[], int first_fd, const char *wanted, struct reply *reply,
		 GPtrArray **ret)
{
	g_autoptr(GPtrArray) found = sources_new();
	for (int i = 0; names[i]; i++) {
		int r = add_place(found, names[i], first_fd + i, wanted, reply);
		if (r < 0)
			return reply_fail(reply, "Failed", "%s %s.", names[i], source_strerror(r));
	}
	for (guint i = found->len; i-- > 0;)
		if (is_repeat(found, i))
			g_ptr_array_remove_index(found, i);
	*ret = g_steal_pointer(&found);
	return 0;
}
