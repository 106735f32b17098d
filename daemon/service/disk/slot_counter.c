#include "service/disk/slot_counter.h"

#include <fcntl.h>
#include <inttypes.h>

#include "store/folder/folder.h"

struct slot_counter {
	char *path, *boot_id;
	const struct history *history;
	int fd;
};

static void resume(const struct slot_counter *w, struct history *history)
{
	g_autoptr(GBytes) file = NULL;
	if (folder_read(AT_FDCWD, w->path, &file) < 0 || !g_bytes_get_size(file))
		return;
	g_autofree char *text = g_strndup(g_bytes_get_data(file, NULL), g_bytes_get_size(file));
	g_auto(GStrv) words = g_strsplit_set(text, " \n", -1);
	if (g_strcmp0(words[0], w->boot_id) != 0)
		return;
	for (char **word = words + 1; word[0] && word[1]; word += 2) {
		guint64 next_slot;
		if (g_ascii_string_to_unsigned(word[1], 10, 0, INT64_MAX, &next_slot, NULL))
			history_resume(history, word[0], next_slot);
	}
}

struct slot_counter *slot_counter_open(const char *socket_path, const char *boot_id,
				       struct history *history)
{
	struct slot_counter *w = g_new(struct slot_counter, 1);
	*w = (struct slot_counter){g_strconcat(socket_path, ".slots", NULL), g_strdup(boot_id),
				   history, -1};
	resume(w, history);
	return w;
}

void slot_counter_free(struct slot_counter *w)
{
	if (!w)
		return;
	if (w->fd >= 0)
		unlink(w->path);
	close_fd(&w->fd);
	g_free(w->path);
	g_free(w->boot_id);
	g_free(w);
}

void slot_counter_update(struct slot_counter *w)
{
	g_auto(GStrv) targets = history_targets(w->history);
	if (w->fd < 0 && *targets) {
		unlink(w->path);
		w->fd = open(w->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	}
	if (w->fd < 0)
		return;
	g_autoptr(GString) text = g_string_new(w->boot_id);
	for (char **target = targets; *target; target++)
		g_string_append_printf(text, "\n%s %" PRIu64, *target,
				       history_extent(w->history, *target).next_slot);
	/* The NUL marks the end, so the remains of a longer text do no harm. If the write fails,
	 * the file is out of date and must be removed. */
	if (pwrite(w->fd, text->str, text->len + 1, 0) != (ssize_t)text->len + 1) {
		unlink(w->path);
		close_fd(&w->fd);
	}
}
