#include "track/files/foreign_helper.h"

#include <signal.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/os/spawn.h"
#include "track/files/stall.h"
#include "track/files/trouble.h"

#define MAX_IDLE 2
/* A helper is replaced after this many calls, because its CPU time is added to the daemon's
 * overhead only once it has exited. */
#define MAX_CALLS 2000
/* This limit catches a file system that keeps making a little progress but never finishes. */
#define TIME_LIMIT_NS (30 * NSEC_PER_SEC)

struct helper {
	pid_t pid;
	int fd;
	unsigned n_calls;
	bool has_inode_program;
};

static GMutex lock;
static struct helper idle[MAX_IDLE];
static unsigned n_idle;
static int inode_program_fd = -1;
static bool is_stopped, has_complained;

static void dismiss(struct helper *h)
{
	close_fd(&h->fd);
	stall_add(NULL, h->pid);
}

/* Starts a helper. The caller holds `lock`. */
static int start(struct helper *ret)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;
	auto_close int ours = ends[0];
	auto_close int theirs = ends[1];
	/* A reply must fit, whatever net.core.wmem_default is. */
	setsockopt(theirs, SOL_SOCKET, SO_SNDBUF, &(int){2 * FOREIGN_MAX_DATA_BYTES}, sizeof(int));
	/* The helper gets no stdout or stderr. If it were abandoned while holding the daemon's log
	 * open, the reader of that log would keep waiting for it. */
	const int fds[FOREIGN_N_FDS] = {theirs, -1, -1, inode_program_fd};
	pid_t pid;
	int r = spawn_program((const char *[]){FOREIGN_PROGRAM, NULL}, fds, FOREIGN_N_FDS, NULL,
			      &pid);
	if (r < 0 && !trouble_is_descriptors(r)) {
		if (!has_complained)
			log_warning("Cannot start " FOREIGN_PROGRAM ": %s", g_strerror(-r));
		has_complained = true;
		return -ECHILD;
	}
	if (r == 0)
		*ret = (struct helper){pid, g_steal_fd(&ours), 0, inode_program_fd >= 0};
	return r;
}

static int take(struct helper *ret)
{
	g_mutex_lock(&lock);
	int r = 0;
	if (is_stopped)
		r = -ECANCELED;
	else if (n_idle)
		*ret = idle[--n_idle];
	else
		r = start(ret);
	g_mutex_unlock(&lock);
	return r;
}

static void give_back(struct helper *h)
{
	g_mutex_lock(&lock);
	if (!is_stopped && n_idle < MAX_IDLE && ++h->n_calls < MAX_CALLS &&
	    h->has_inode_program == (inode_program_fd >= 0))
		idle[n_idle++] = *h;
	else
		dismiss(h);
	g_mutex_unlock(&lock);
}

static struct stall_place place_of(const struct foreign_call *c)
{
	/* The mmap lock belongs to the whole process, so a stalled memory read bars all its
	 * threads. */
	if (c->request.tid)
		return (struct stall_place){0, c->request.pid, c->request.pid};
	return c->path ? stall_place_of_path(c->fd, c->path,
					     foreign_resolve_flags(c->request.flags))
		       : stall_place_of_files(&c->fd, 1);
}

static char *describe(const struct foreign_call *c)
{
	if (c->request.tid)
		return g_strdup_printf("the memory of process %d", c->request.pid);
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", c->fd);
	g_autofree char *base = g_file_read_link(link, NULL);
	return g_build_filename(base ?: "", c->path, NULL);
}

static void give_up(struct helper *h, const struct foreign_call *c)
{
	g_autofree char *what = describe(c);
	log_warning("Cannot read %s: a file system does not answer.", what);
	struct stall_place place = place_of(c);
	close_fd(&h->fd);
	/* Prefer to leave the helper alive: its exit then shows the moment at which the mount is
	 * back. */
	if (stall_count() < STALL_MAX_LEFT_ALIVE)
		stall_add(&place, h->pid);
	else
		stall_kill(&place, h->pid);
}

/* Sends the request and waits for the reply. Returns -EPIPE if the helper has died. */
static int converse(struct helper *h, struct foreign_call *c)
{
	c->request.has_inode_program = h->has_inode_program;
	struct iovec request[] = {{&c->request, sizeof(c->request)},
				  {(char *)c->path, c->path ? strlen(c->path) : 0}};
	int r = foreign_send(h->fd, request, c->fd);
	if (r == 0)
		r = stall_await(&(struct stall_wait){h->pid, h->fd, -1, true, TIME_LIMIT_NS});
	if (r == -ETIMEDOUT || r == -ETIME) {
		give_up(h, c);
		return -ETIMEDOUT;
	}
	struct foreign_reply reply;
	struct iovec parts[] = {{&reply, sizeof(reply)}, {c->data, c->max_size}};
	ssize_t size = r < 0 ? -EPIPE : foreign_receive(h->fd, parts, &c->reply_fd);
	if (size == -EPIPE)
		dismiss(h);
	else
		give_back(h);
	if (size < 0)
		return (int)size;
	c->info = reply.info;
	c->size = (size_t)size;
	return reply.result;
}

int foreign_helper_call(struct foreign_call *call)
{
	if (call->fd < 0 && !call->request.tid)
		return -EBADF;
	if (call->path && strlen(call->path) >= PATH_MAX)
		return -ENAMETOOLONG;
	if (stall_any()) {
		struct stall_place place = place_of(call);
		if (stall_bars(&place))
			return trouble_note(-ETIMEDOUT);
	}
	/* Every idle helper may have been killed meanwhile, so retry until a new one has been
	 * started. */
	int r = -EPIPE;
	for (unsigned n = 0; r == -EPIPE && n <= MAX_IDLE; n++) {
		struct helper h = {0};
		r = take(&h) ?: converse(&h, call);
	}
	return trouble_note(r == -EPIPE ? -ECHILD : r);
}

void foreign_use_inode_program(int fd)
{
	g_mutex_lock(&lock);
	inode_program_fd = fd;
	while (n_idle)
		dismiss(&idle[--n_idle]);
	g_mutex_unlock(&lock);
}

void foreign_stop(void)
{
	g_mutex_lock(&lock);
	is_stopped = true;
	g_mutex_unlock(&lock);
	foreign_use_inode_program(-1);
	stall_end_all();
}
