#include "service/socket/listener.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>

#include "base/cleanup.h"

static int passed_fd(void)
{
	bool passed = sd_listen_fds(0) > 0 &&
		      sd_is_socket(SD_LISTEN_FDS_START, AF_UNIX, SOCK_STREAM, 1) > 0;
	if (passed)
		fcntl(SD_LISTEN_FDS_START, F_SETFL, O_NONBLOCK);
	return passed ? SD_LISTEN_FDS_START : -1;
}

/* A daemon that was killed leaves its socket behind. */
static int remove_if_stale(const struct sockaddr_un *address)
{
	struct stat st;
	if (lstat(address->sun_path, &st) < 0)
		return 0;
	if (!S_ISSOCK(st.st_mode))
		return -EEXIST;
	auto_close int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (connect(fd, (const struct sockaddr *)address, sizeof(*address)) == 0 || errno == EAGAIN)
		return -EADDRINUSE;
	return errno != ECONNREFUSED || unlink(address->sun_path) < 0 ? -errno : 0;
}

static int bind_new(struct listener *l, const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	if (g_strlcpy(address.sun_path, path, sizeof(address.sun_path)) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	g_autofree char *folder = g_path_get_dirname(path);
	if (g_mkdir_with_parents(folder, 0755) < 0)
		return -errno;
	int r = remove_if_stale(&address);
	if (r < 0)
		return r;
	l->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (l->fd < 0 || bind(l->fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return -errno;
	l->path = g_strdup(path);
	return chmod(path, 0660) < 0 || listen(l->fd, SOMAXCONN) < 0 ? -errno : 0;
}

static const char *remedy(int error)
{
	switch (error) {
	case -EADDRINUSE:
		return "another profd is listening there. Stop that one, or set another socket.";
	case -EEXIST:
		return "that is a file, not a socket. Remove it, or set another socket.";
	case -ENAMETOOLONG:
		return "a socket's path can have at most 107 bytes.";
	case -EACCES:
		return "permission denied. Run profd as root, or set another socket.";
	case -EROFS:
		return "its folder is read-only. In a container, mount a volume there.";
	default:
		return g_strerror(-error);
	}
}

int listener_open(struct listener *l, const char *path, char **ret_error)
{
	*l = (struct listener){.fd = -1};
	int r = 0, fd = passed_fd();
	if (fd >= 0 && sd_is_socket_unix(fd, SOCK_STREAM, 1, path, 0) > 0)
		l->fd = fd;
	else
		r = bind_new(l, path);
	if (r == 0 && lchown(path, -1, getegid()) < 0)
		r = -errno;
	if (r < 0)
		*ret_error = g_strdup_printf("Cannot listen on %s: %s", path, remedy(r));
	return r;
}

int listener_other_fd(const struct listener *l)
{
	return l->path ? passed_fd() : -1;
}

void listener_clear(struct listener *l)
{
	if (l->path)
		unlink(l->path);
	g_clear_pointer(&l->path, g_free);
	close_fd(&l->fd);
}
