#include "fleet/push/labels.h"

#include <jansson.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/os/file.h"
#include "config/settings.h"
#include "store/fleet/fleet_rows.h"

#define VERSION 1
#define MAX_CHANGES 2000
#define MAX_BYTES (64 << 20)

struct labels {
	int dir_fd;
	const char *settings_path;
	json_t *changes;    /* [{since_ns, labels}], in order of time. At least one. */
	json_int_t seen_ns; /* When the newest labels were last seen in the settings. */
	bool is_saved, lacks_settings;
};

static bool is_sound(json_t *changes)
{
	size_t i, k;
	json_t *change, *list, *label;
	json_int_t since_ns;
	json_array_foreach(changes, i, change) {
		if (json_unpack(change, "{sI so}", "since_ns", &since_ns, "labels", &list) < 0 ||
		    !json_is_array(list))
			return false;
		json_array_foreach(list, k, label) {
			if (!json_is_string(label))
				return false;
		}
	}
	return json_is_array(changes);
}

static int read_changes(struct labels *l)
{
	auto_close int fd = file_open_in_root_nofollow(l->dir_fd, LABELS_FILE_NAME);
	g_autofree char *text = NULL;
	size_t size;
	int r = fd < 0 ? fd : file_read_fd(fd, MAX_BYTES, &text, &size);
	if (r < 0)
		return r;
	json_auto_t *file = json_loadb(text, size, 0, NULL);
	if (json_integer_value(json_object_get(file, "version")) > VERSION)
		return -EPROTONOSUPPORT;
	json_t *changes;
	if (json_unpack(file, "{sI so}", "seen_ns", &l->seen_ns, "changes", &changes) < 0 ||
	    !is_sound(changes))
		return -EBADMSG;
	json_array_extend(l->changes, changes);
	return 0;
}

static int save_changes(struct labels *l)
{
	if (l->is_saved)
		return 0;
	json_auto_t *file = json_pack("{si sI sO}", "version", VERSION, "seen_ns", l->seen_ns,
				      "changes", l->changes);
	g_autofree char *text = json_dumps(file, JSON_COMPACT);
	int r = file_write_atomic(l->dir_fd, LABELS_FILE_NAME, text, strlen(text), true);
	l->is_saved = r == 0;
	return r;
}

static int64_t ctime_ns(const struct stat *st)
{
	return timespec_ns(st->st_ctim);
}

/* Returns when the file last changed, or 0 if that is unknown. It uses the ctime, because a copy
 * may keep an old mtime. A symbolic link's own ctime counts too, since a deploy may change only
 * that. */
static int64_t last_edit_ns(const char *path)
{
	struct stat file, link;
	if (stat(path, &file) < 0 || lstat(path, &link) < 0)
		return 0;
	return MAX(ctime_ns(&file), ctime_ns(&link));
}

static void add_change(struct labels *l, json_t *list)
{
	int64_t edited_ns = last_edit_ns(l->settings_path ?: SETTINGS_DEFAULT_PATH);
	json_int_t since_ns = (json_int_t)clock_ns(CLOCK_REALTIME);
	/* If the file is older than the last check that saw the previous labels, it was put in
	 * place at an unknown time. The change is then dated now. */
	if (edited_ns >= l->seen_ns)
		since_ns = MIN(edited_ns, since_ns);
	json_array_append_new(l->changes,
			      json_pack("{sI sO}", "since_ns", since_ns, "labels", list));
	while (json_array_size(l->changes) > MAX_CHANGES)
		json_array_remove(l->changes, 0);
	l->is_saved = false;
}

/* Records `current` if it differs from the newest labels. It was read from the settings no earlier
 * than `read_ns`. */
static void note(struct labels *l, char *const current[], int64_t read_ns)
{
	json_auto_t *list = json_array();
	for (; current && *current; current += 2) {
		g_autofree char *label = g_strconcat(current[0], "=", current[1], NULL);
		json_array_append_new(list, json_string(label));
	}
	json_t *last = json_array_get(l->changes, json_array_size(l->changes) - 1);
	if (!json_equal(json_object_get(last, "labels"), list))
		add_change(l, list);
	l->seen_ns = read_ns;
}

int labels_open(int dir_fd, const char *settings_path, char *const current[], struct labels **ret)
{
	auto_free(labels) l = g_new(struct labels, 1);
	*l = (struct labels){dir_fd, settings_path, json_array()};
	int r = read_changes(l);
	if (r == -EBADMSG)
		log_warning(
			"The list of earlier labels is damaged, so slots that have not been sent "
			"get the present ones.");
	else if (r < 0 && r != -ENOENT)
		return r;
	/* The kernel dates files by the coarse clock. */
	note(l, current, (int64_t)clock_ns(CLOCK_REALTIME_COARSE));
	if ((r = save_changes(l)) == 0)
		*ret = g_steal_pointer(&l);
	return r;
}

void labels_free(struct labels *l)
{
	if (!l)
		return;
	json_decref(l->changes);
	g_free(l);
}

int labels_follow(struct labels *l)
{
	int64_t read_ns = (int64_t)clock_ns(CLOCK_REALTIME_COARSE);
	auto_free(settings) s = NULL;
	g_autofree char *error = NULL;
	int r = settings_load(l->settings_path, &s, &error);
	if (r < 0 && !l->lacks_settings)
		log_warning("The labels stay as they are until the settings can be read. %s",
			    g_strdelimit(g_strchomp(error), "\n", ' '));
	l->lacks_settings = r < 0;
	/* Ignore settings that name no server: the file may be only half written. */
	if (r == 0 && s->clickhouse.url)
		note(l, s->labels, read_ns);
	return save_changes(l);
}

/* Whether the change came after `wall_ns`. A change that is dated in the future was recorded with a
 * wrong clock, and counts as having happened already. */
static bool came_after(const json_t *change, int64_t wall_ns)
{
	json_int_t since_ns = json_integer_value(json_object_get(change, "since_ns"));
	return since_ns > wall_ns && since_ns <= (json_int_t)clock_ns(CLOCK_REALTIME);
}

void labels_put(const struct labels *l, int64_t wall_ns, GByteArray *row)
{
	size_t i = json_array_size(l->changes) - 1;
	while (i && came_after(json_array_get(l->changes, i), wall_ns))
		i--;
	json_t *list = json_object_get(json_array_get(l->changes, i), "labels"), *label;
	buffer_varint(row, json_array_size(list));
	json_array_foreach(list, i, label)
		row_put_string(row, json_string_value(label));
}
