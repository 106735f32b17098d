#include "base/os/path_walk.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"

#define MAX_LINKS 40
#define MAX_DEPTH 256

struct walk {
	/* From the root to where the walk is. ".." goes back to the one before, since asking the
	 * kernel would lead outside from a folder that was moved meanwhile. */
	int fds[MAX_DEPTH];
	unsigned depth, n_links;
	GString *rest;
};

static void go_up_to(struct walk *w, unsigned depth)
{
	while (w->depth > depth)
		close(w->fds[--w->depth]);
}

static int follow(struct walk *w, int link_fd)
{
	char to[PATH_MAX];
	ssize_t length = readlinkat(link_fd, "", to, sizeof(to));
	if (length < 0)
		return -errno;
	if (!length || ++w->n_links > MAX_LINKS)
		return -ELOOP;
	if (*to == '/')
		go_up_to(w, 1);
	g_string_prepend_len(w->rest, to, length);
	return 0;
}

/* Takes ownership of new_fd, which may be the result of a call that failed. */
static int step(struct walk *w, int new_fd, path_step_fn *on_step, void *context)
{
	auto_close int fd = new_fd;
	struct stat st;
	if (fd < 0 || fstat(fd, &st) < 0)
		return -errno;
	int r = on_step(context, fd, &st, !w->rest->len && !S_ISLNK(st.st_mode));
	if (r < 0)
		return r;
	if (S_ISLNK(st.st_mode))
		return follow(w, fd);
	if (w->depth == MAX_DEPTH)
		return -ENAMETOOLONG;
	w->fds[w->depth++] = g_steal_fd(&fd);
	return 0;
}

int path_walk(int root_fd, const char *path, path_step_fn *on_step, void *context)
{
	g_autoptr(GString) rest = g_string_new(path);
	struct walk w = {.rest = rest};
	int r = step(&w, fcntl(root_fd, F_DUPFD_CLOEXEC, 0), on_step, context);
	while (r == 0 && w.depth && rest->len) {
		g_string_erase(rest, 0, (gssize)strspn(rest->str, "/"));
		g_autofree char *name = g_strndup(rest->str, strcspn(rest->str, "/"));
		g_string_erase(rest, 0, (gssize)strlen(name));
		bool is_up = g_str_equal(name, "..");
		if (is_up || !*name || g_str_equal(name, ".")) {
			go_up_to(&w, MAX(w.depth - is_up, 1));
			r = step(&w, w.fds[--w.depth], on_step, context);
		} else {
			int fd = openat(w.fds[w.depth - 1], name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
			r = step(&w, fd, on_step, context);
		}
	}
	if (r == 0)
		r = w.depth ? w.fds[--w.depth] : -ENOTDIR;
	go_up_to(&w, 0);
	return r;
}
