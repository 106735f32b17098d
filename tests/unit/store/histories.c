#include "tests/unit/store/histories.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "base/os/file.h"
#include "store/folder/folder.h"

#define PERIOD_NS 10000000

struct history *open_history(const struct scratch *s)
{
	struct history *h;
	assert_int_equal(history_open(s->path, &h), 0);
	return h;
}

void restart(const struct scratch *s, struct history **h)
{
	history_free(*h);
	*h = open_history(s);
}

int open_target(const struct history *h, const char *target)
{
	g_autofree char *name = layout_target_dir(target);
	return folder_open(history_root_fd(h), name);
}

bool exists(const struct scratch *s, const char *path)
{
	return faccessat(s->fd, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static uint32_t n_samples_of(uint64_t number)
{
	return 1 + number % 7;
}

static uint64_t offset_of(uint64_t number, uint32_t sample)
{
	return (number * 3 + sample) % 50;
}

static int add_slot(struct history *h, const struct pack_label *label, uint64_t number,
		    int64_t end_s, int64_t offset_s, uint8_t object)
{
	auto_free(slot_tables) t = slot_tables_new();
	auto_free(slot) slot = slot_new();
	slot->summary = (struct slot_summary){.number = number,
					      .start_wall_ns = SECONDS(end_s - 1),
					      .duration_ns = NSEC_PER_SEC,
					      .period_ns = PERIOD_NS};
	slot->clock_offset_ns = SECONDS(offset_s);
	struct slot_frame frame = {.object =
					   slot_add_object(t, &(struct object_id){{object}}, "/x")};
	uint32_t root = slot_add_node(t, 0, slot_add_frame(t, &frame));
	uint32_t thread = slot_add_thread(t, &(struct slot_thread){1, 1 + number % 3});
	for (uint32_t i = 0; i < n_samples_of(number); i++) {
		frame.offset = offset_of(number, i);
		uint32_t leaf = slot_add_node(t, root, slot_add_frame(t, &frame));
		slot_add_sample(slot,
				&(struct slot_sample){i * PERIOD_NS, PERIOD_NS, leaf, thread});
	}
	return history_add_slot(h, label, t, slot);
}

int add_on_host(struct history *h, const struct pack_label *label, uint64_t number, int64_t end_s,
		uint8_t object)
{
	return add_slot(h, label, number, end_s, 0, object);
}

int add_by_clock(struct history *h, const char *target, uint64_t number, int64_t end_s,
		 int64_t offset_s)
{
	return add_slot(h, &(struct pack_label){target, "host"}, number, end_s, offset_s, 0);
}

int add(struct history *h, const char *target, uint64_t number, int64_t end_s, uint8_t object)
{
	return add_on_host(h, &(struct pack_label){target, "host"}, number, end_s, object);
}

void add_range(struct history *h, const char *target, int first, int last, int64_t start_s)
{
	for (int number = first; number <= last; number++)
		assert_int_equal(add(h, target, number, start_s + number, 0), 0);
}

void retain(struct history *h, int64_t now_s)
{
	assert_int_equal(history_apply_retention(h, SECONDS(now_s)), 0);
	g_autoptr(GArray) unused = history_unused_symbols(h);
	history_remove_symbols(h, unused);
}

void pack_old(struct history *h, int64_t pack_after_s, int64_t now_s)
{
	int r;
	while ((r = history_pack(h, SECONDS(pack_after_s), SECONDS(now_s))) > 0)
		continue;
	assert_int_equal(r, 0);
}

int pin(struct history *h, const char *target, uint64_t first, uint64_t last)
{
	uint64_t bytes;
	return history_pin(h, target, &(struct pin){{first, last}, PIN_MANUAL}, &bytes);
}

void save_symbols(struct history *h, uint8_t object, size_t size)
{
	auto_close int fd = history_open_symbols(h, "web");
	g_autofree char *name = layout_symbols_name(&(struct object_id){{object}});
	g_autofree char *content = g_strnfill(size, 'x');
	assert_int_equal(file_write_atomic(fd, name, content, size, false), 0);
	history_symbols_changed(h, "web");
}

bool has_symbols(const struct scratch *s, uint8_t object)
{
	g_autofree char *name = layout_symbols_name(&(struct object_id){{object}});
	g_autofree char *path = g_strconcat("profile-web/symbols/", name, NULL);
	return exists(s, path);
}

static void assert_whole(const struct slot_tables *t, const struct slot *slot)
{
	uint64_t number = slot->summary.number;
	assert_int_equal(slot->samples->len, n_samples_of(number));
	assert_int_equal(slot->summary.n_samples, n_samples_of(number));
	for (uint32_t i = 0; i < slot->samples->len; i++) {
		const struct slot_sample *s = &g_array_index(slot->samples, struct slot_sample, i);
		assert_int_equal(s->time_ns, i * PERIOD_NS);
		assert_int_equal(slot_thread(t, s->thread)->tid, 1 + number % 3);
		assert_int_equal(slot_frame(t, slot_node(t, s->node)->frame)->offset,
				 offset_of(number, i));
	}
}

static int read_entry(struct catalog *c, size_t index, GArray *set)
{
	auto_free(pack) pack = NULL;
	const struct slot_tables *tables;
	int r = catalog_read(c, index, &pack);
	if (r < 0 || (r = pack_tables(pack, &tables)) < 0)
		return r;
	for (size_t i = 0; i < pack_n_slots(pack); i++) {
		auto_free(slot) slot = NULL;
		r = pack_slot(pack, i, &slot);
		if (r < 0)
			return r;
		uint64_t number = slot->summary.number;
		assert_whole(tables, slot);
		assert_in_range(number, catalog_entry(c, index)->first_slot,
				catalog_entry(c, index)->last_slot);
		assert_false(ranges_find(set, (struct slot_range){number, INT64_MAX}, NULL));
		ranges_add(set, (struct slot_range){number, number});
	}
	return 0;
}

unsigned read_slots(struct catalog *c, GArray *set)
{
	unsigned n_bad = 0;
	for (size_t i = 0; i < catalog_n_entries(c); i++) {
		int r = read_entry(c, i, set);
		n_bad += r < 0 && r != -ENOENT;
	}
	return n_bad;
}

GArray *read_folder(int dir_fd)
{
	auto_free(catalog) c = NULL;
	GArray *set = ranges_new();
	assert_int_equal(catalog_open(dir_fd, &c), 0);
	assert_int_equal(read_slots(c, set), 0);
	return set;
}

void assert_slots(const struct history *h, const char *target, const char *expected)
{
	auto_close int fd = open_target(h, target);
	auto_free(catalog) c = NULL;
	g_autoptr(GArray) set = ranges_new();
	assert_int_equal(catalog_open(fd, &c), 0);
	read_slots(c, set);

	g_autoptr(GString) text = g_string_new(NULL);
	for (guint i = 0; i < set->len; i++) {
		struct slot_range range = g_array_index(set, struct slot_range, i);
		g_string_append_printf(text, "%s%" PRIu64, i ? " " : "", range.first);
		if (range.last > range.first)
			g_string_append_printf(text, "-%" PRIu64, range.last);
	}
	assert_string_equal(text->str, expected);

	struct history_extent extent = history_extent(h, target);
	size_t n = catalog_n_entries(c);
	assert_int_equal(extent.has_slots, n > 0);
	assert_int_equal(extent.first_slot, n ? catalog_entry(c, 0)->first_slot : 0);
	assert_int_equal(extent.last_slot, n ? catalog_entry(c, n - 1)->last_slot : 0);
}

void assert_files(const struct scratch *s, const char *folder, const char *glob,
		  const char *expected)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct dirent **entries;
	int n = scandirat(s->fd, folder, &entries, NULL, alphasort);
	assert_true(n >= 0);
	for (int i = 0; i < n; i++) {
		if (fnmatch(glob, entries[i]->d_name, 0) == 0)
			g_string_append_printf(text, "%s%s", text->len ? " " : "",
					       entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	assert_string_equal(text->str, expected);
}
