#include "store/fleet/fleet_cursor.h"

#include "base/os/file.h"
#include "base/text/text.h"

#define FILE_NAME "cursor"
#define VERSION 1
#define MAX_BYTES (1 << 20)
#define TOP "push"
#define TARGET_PREFIX "target "

struct fleet_cursor *fleet_cursor_new(void)
{
	struct fleet_cursor *c = g_new0(struct fleet_cursor, 1);
	c->by_target = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return c;
}

void fleet_cursor_free(struct fleet_cursor *c)
{
	if (!c)
		return;
	g_free(c->destination);
	g_free(c->error);
	g_hash_table_unref(c->by_target);
	g_free(c);
}

struct fleet_place *fleet_cursor_place(struct fleet_cursor *c, const char *target)
{
	struct fleet_place *place = g_hash_table_lookup(c->by_target, target);
	if (!place) {
		place = g_new0(struct fleet_place, 1);
		g_hash_table_insert(c->by_target, g_strdup(target), place);
	}
	return place;
}

static int64_t get_number(GKeyFile *file, const char *group, const char *key, bool *is_damaged)
{
	g_autoptr(GError) error = NULL;
	int64_t number = g_key_file_get_int64(file, group, key, &error);
	*is_damaged |= error || number < 0;
	return number;
}

int fleet_cursor_read(int dir_fd, struct fleet_cursor **ret)
{
	/* The daemon reads this as root, from a folder that the pusher may write to. */
	auto_close int fd = file_open_in_root_nofollow(dir_fd, FILE_NAME);
	g_autofree char *text = NULL;
	size_t size;
	int r = fd < 0 ? fd : file_read_fd(fd, MAX_BYTES, &text, &size);
	if (r < 0)
		return r;
	g_autoptr(GKeyFile) file = g_key_file_new();
	bool is_damaged = !g_key_file_load_from_data(file, text, size, G_KEY_FILE_NONE, NULL);
	if (get_number(file, TOP, "version", &is_damaged) > VERSION)
		return -EPROTONOSUPPORT;

	auto_free(fleet_cursor) c = fleet_cursor_new();
	c->destination = g_key_file_get_string(file, TOP, "destination", NULL);
	c->error = g_key_file_get_string(file, TOP, "error", NULL);
	c->succeeded_ns = get_number(file, TOP, "succeeded_ns", &is_damaged);
	g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
	for (char **group = groups; *group; group++) {
		if (!g_str_has_prefix(*group, TARGET_PREFIX))
			continue;
		struct fleet_place *place = fleet_cursor_place(c, *group + strlen(TARGET_PREFIX));
		place->next_slot = get_number(file, *group, "next_slot", &is_damaged);
		place->n_missed = get_number(file, *group, "missed_slots", &is_damaged);
		place->sent_slot = get_number(file, *group, "sent_slot", &is_damaged);
		place->sent_start_ns = get_number(file, *group, "sent_start_ns", &is_damaged);
	}
	if (is_damaged)
		return -EBADMSG;
	*ret = g_steal_pointer(&c);
	return 0;
}

static void set_text(GKeyFile *file, const char *key, const char *bytes)
{
	g_autofree char *text = bytes ? text_printable(bytes) : NULL;
	if (text)
		g_key_file_set_string(file, TOP, key, text);
}

int fleet_cursor_write(int dir_fd, const struct fleet_cursor *c)
{
	g_autoptr(GKeyFile) file = g_key_file_new();
	g_key_file_set_int64(file, TOP, "version", VERSION);
	set_text(file, "destination", c->destination);
	set_text(file, "error", c->error);
	g_key_file_set_int64(file, TOP, "succeeded_ns", c->succeeded_ns);

	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, c->by_target);
	for (void *target, *value; g_hash_table_iter_next(&iterator, &target, &value);) {
		const struct fleet_place *place = value;
		g_autofree char *group = g_strconcat(TARGET_PREFIX, target, NULL);
		g_key_file_set_uint64(file, group, "next_slot", place->next_slot);
		g_key_file_set_uint64(file, group, "missed_slots", place->n_missed);
		g_key_file_set_uint64(file, group, "sent_slot", place->sent_slot);
		g_key_file_set_int64(file, group, "sent_start_ns", place->sent_start_ns);
	}
	size_t size;
	g_autofree char *text = g_key_file_to_data(file, &size, NULL);
	return file_write_atomic(dir_fd, FILE_NAME, text, size, true);
}
