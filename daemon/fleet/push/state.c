#include "fleet/push/state.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/failure.h"
#include "base/log.h"
#include "base/os/file.h"
#include "fleet/database/account.h"
#include "fleet/push/queue.h"
#include "store/folder/folder.h"

#define OWED_FILE_NAME "shares-owed"

void state_free(struct state *s)
{
	if (!s)
		return;
	close_fd(&s->root_fd);
	close_fd(&s->dir_fd);
	fleet_cursor_free(s->cursor);
	labels_free(s->labels);
	g_free(s);
}

/* If started as root, switches to the folder's owner and to the group that may read the history. So
 * the systemd unit and a push by hand can take turns with the same files. */
static int enter_account(const struct state *s, char **ret_error)
{
	struct stat root, own;
	if (fstat(s->root_fd, &root) < 0 || fstat(s->dir_fd, &own) < 0)
		return -errno;
	struct credentials as = {own.st_uid ?: account_find().uid, root.st_gid};
	if (geteuid() == 0 && fchown(s->dir_fd, as.uid, as.gid) < 0)
		return fail_with(ret_error, errno, "Cannot give %s/%s to the user %u: %s.",
				 s->root_path, LAYOUT_FLEET_DIR, as.uid, g_strerror(errno));
	int r = account_enter(as, ret_error);
	prctl(PR_SET_PDEATHSIG, 0); /* It may outlive the shell that started it. */
	return r;
}

static int open_folder(struct state *s, char **ret_error)
{
	s->root_fd = open(s->root_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (s->root_fd < 0)
		return fail_with(ret_error, errno, "Cannot read %s: %s. %s", s->root_path,
				 g_strerror(errno),
				 errno == ENOENT ? "Start profd first." : "Run this with sudo.");
	s->dir_fd = folder_make(s->root_fd, LAYOUT_FLEET_DIR);
	if (s->dir_fd < 0)
		return fail_with(
			ret_error, -s->dir_fd,
			"Cannot make %s/%s: %s. Run `sudo profctl fleet push --once` first.",
			s->root_path, LAYOUT_FLEET_DIR, g_strerror(-s->dir_fd));
	if (flock(s->dir_fd, LOCK_EX | LOCK_NB) < 0)
		return fail_with(
			ret_error, errno,
			"Another `profctl fleet push` is sending %s. `profctl status` shows how "
			"far it is.",
			s->root_path);
	return enter_account(s, ret_error);
}

static void remove_leftover(int dir_fd, const char *name, void *unused)
{
	if (folder_is_temporary(name))
		unlinkat(dir_fd, name, 0);
}

/* Rewinds each target to its oldest slot, which is safe because sending a slot again is harmless.
 * Slots that are already gone may have been sent before, so they are not counted as missed. */
static void start_over(struct state *s)
{
	g_autoptr(GPtrArray) targets = NULL;
	if (queue_list_targets(s->root_fd, &targets) < 0)
		return;
	for (guint i = 0; i < targets->len; i++) {
		struct fleet_place *place = fleet_cursor_place(s->cursor, targets->pdata[i]);
		g_autofree char *name = layout_target_dir(targets->pdata[i]);
		auto_close int fd = folder_open(s->root_fd, name);
		struct queue q = {0};
		if (fd >= 0)
			queue_inspect(fd, place, &q);
		uint64_t next_slot =
			place->sent_start_ns ? MIN(q.first_slot, place->next_slot) : q.first_slot;
		*place = (struct fleet_place){next_slot, place->n_missed};
	}
}

static int read_cursor(struct state *s, const char *destination, char **ret_error)
{
	int r = fleet_cursor_read(s->dir_fd, &s->cursor);
	if (r < 0 && r != -ENOENT && r != -EBADMSG)
		return fail_with(ret_error, -r, "Cannot read the cursor in %s/%s: %s.",
				 s->root_path, LAYOUT_FLEET_DIR,
				 r == -EPROTONOSUPPORT ? "a newer profd wrote it" : g_strerror(-r));
	if (r < 0)
		s->cursor = fleet_cursor_new();
	if (r == -EBADMSG || (r == 0 && g_strcmp0(s->cursor->destination, destination) != 0)) {
		log_warning("%s, so the whole history is sent again. No sample counts twice.",
			    r < 0 ? "The cursor is damaged" : "The server or the database is new");
		start_over(s);
	}
	g_free(s->cursor->destination);
	s->cursor->destination = g_strdup(destination);
	return 0;
}

static int fail_for_labels(const struct state *s, int r, char **ret_error)
{
	return fail_with(ret_error, -r, "Cannot update %s/%s/%s: %s.", s->root_path,
			 LAYOUT_FLEET_DIR, LABELS_FILE_NAME,
			 r == -EPROTONOSUPPORT ? "a newer profd wrote it" : g_strerror(-r));
}

int state_open(const struct settings *settings, const char *settings_path,
	       const struct endpoint *endpoint, struct state **ret, char **ret_error)
{
	auto_free(state) s = g_new(struct state, 1);
	*s = (struct state){settings->root_path, -1, -1};
	g_autofree char *url = g_uri_escape_string(endpoint->url, ":/", FALSE);
	g_autofree char *destination = g_strconcat(url, " ", endpoint->database, NULL);
	int r = open_folder(s, ret_error);
	if (r < 0 || (r = read_cursor(s, destination, ret_error)) < 0 ||
	    (r = state_save(s, ret_error)) < 0)
		return r;
	if ((r = labels_open(s->dir_fd, settings_path, settings->labels, &s->labels)) < 0)
		return fail_for_labels(s, r, ret_error);
	folder_list(s->dir_fd, remove_leftover, NULL);
	*ret = g_steal_pointer(&s);
	return 0;
}

int state_save(struct state *s, char **ret_error)
{
	int r = fleet_cursor_write(s->dir_fd, s->cursor);
	if (r < 0)
		return fail_with(ret_error, -r, "Cannot write the cursor in %s/%s: %s.%s",
				 s->root_path, LAYOUT_FLEET_DIR, g_strerror(-r),
				 r == -EACCES ? " Run this with sudo." : "");
	return 0;
}

int state_follow_labels(struct state *s, char **ret_error)
{
	int r = labels_follow(s->labels);
	return r < 0 ? fail_for_labels(s, r, ret_error) : 0;
}

static bool owes_shares(const struct state *s)
{
	return faccessat(s->dir_fd, OWED_FILE_NAME, F_OK, 0) == 0;
}

static int fail_for_note(const struct state *s, int error, char **ret_error)
{
	return fail_with(ret_error, error, "Cannot update %s/%s/%s: %s.", s->root_path,
			 LAYOUT_FLEET_DIR, OWED_FILE_NAME, g_strerror(error));
}

int state_owe_shares(struct state *s, char **ret_error)
{
	int r = owes_shares(s) ? 0 : file_write_atomic(s->dir_fd, OWED_FILE_NAME, "", 0, true);
	return r < 0 ? fail_for_note(s, -r, ret_error) : 0;
}

int state_repay_shares(struct state *s, char **ret_error)
{
	if (!owes_shares(s))
		return 0;
	log_info("The tables now have room for services, so the whole history is sent again. No "
		 "sample counts twice.");
	start_over(s);
	int r = state_save(s, ret_error);
	if (r == 0 && unlinkat(s->dir_fd, OWED_FILE_NAME, 0) < 0)
		return fail_for_note(s, errno, ret_error);
	return r;
}
