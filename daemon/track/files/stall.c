#include "track/files/stall.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/os/closer.h"
#include "base/os/file.h"

#define LOOK_GAP_NS (250 * NSEC_PER_MSEC)
#define BARRED_NS (10 * NSEC_PER_SEC)
#define DYING_MS 250
#define MAX_PROC_TEXT_BYTES (1 << 20)

struct stall {
	bool has_place;
	struct stall_place place;
	pid_t pid;
	uint64_t until_ns; /* If `pid` is 0, the place is barred until this time. */
};

static GMutex lock;
static GSList *stalls;
static _Thread_local uint64_t pulse_ns;

static uint64_t number_after(const char *text, const char *key)
{
	const char *at = text ? strstr(text, key) : NULL;
	return at ? g_ascii_strtoull(at + strlen(key), NULL, 10) : 0;
}

static struct stall_place place_of_file(int fd)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fdinfo/%d", fd);
	g_autofree char *text = NULL;
	file_read(AT_FDCWD, path, MAX_PROC_TEXT_BYTES, &text, NULL);
	return (struct stall_place){number_after(text, "\nmnt_id:"), 0,
				    number_after(text, "\nino:")};
}

struct stall_place stall_place_of_files(const int fds[], size_t n_fds)
{
	struct stall_place all = place_of_file(fds[0]);
	/* A descriptor without O_PATH is a file in /proc. One stuck process says nothing about the
	 * others, so such a file is a group of its own. */
	if (!(fcntl(fds[0], F_GETFL) & O_PATH))
		all.folder = all.item;
	for (size_t i = 1; i < n_fds; i++) {
		struct stall_place other = place_of_file(fds[i]);
		all.item += other.item;
		/* It is not known which of the mounts is to blame, so the pair is a group. */
		if (other.mount != all.mount)
			all.folder = ~other.mount;
	}
	return all;
}

/* Assumes that the lookup is stuck in the deepest folder that can be reached through the dentry
 * cache alone. */
struct stall_place stall_place_of_path(int dir_fd, const char *path, uint64_t resolve)
{
	g_autofree char *start = g_strdup(path);
	const char *name = start;
	int fd = -1;
	for (char *slash; fd < 0 && (slash = strrchr(start, '/'));) {
		*slash = '\0';
		name = slash + 1;
		fd = file_open_path(dir_fd, start, 0, resolve | RESOLVE_CACHED);
	}
	struct stall_place folder = place_of_file(fd < 0 ? dir_fd : fd);
	guint item = g_str_hash(fd < 0 && *start ? start : name);
	close_later(&fd);
	return (struct stall_place){folder.mount, folder.item, item};
}

static bool is_over(const struct stall *s)
{
	return s->pid ? waitpid(s->pid, NULL, WNOHANG) != 0
		      : clock_ns(CLOCK_MONOTONIC) >= s->until_ns;
}

bool stall_any(void)
{
	bool any = false;
	g_mutex_lock(&lock);
	for (GSList **link = &stalls; *link;) {
		struct stall *s = (*link)->data;
		if (is_over(s)) {
			g_free(s);
			*link = g_slist_delete_link(*link, *link);
		} else {
			any |= s->has_place;
			link = &(*link)->next;
		}
	}
	g_mutex_unlock(&lock);
	return any;
}

bool stall_bars(const struct stall_place *place)
{
	unsigned n_in_group = 0;
	bool is_stuck = false;
	g_mutex_lock(&lock);
	for (const GSList *link = stalls; link; link = link->next) {
		const struct stall *s = link->data;
		if (s->has_place && s->place.mount == place->mount &&
		    s->place.folder == place->folder) {
			n_in_group++;
			is_stuck |= s->place.item == place->item;
		}
	}
	g_mutex_unlock(&lock);
	return is_stuck || n_in_group >= STALL_MAX_IN_GROUP;
}

void stall_add(const struct stall_place *place, pid_t pid)
{
	struct stall s = {place != NULL, place ? *place : (struct stall_place){0}, pid,
			  clock_ns(CLOCK_MONOTONIC) + BARRED_NS};
	g_mutex_lock(&lock);
	stalls = g_slist_prepend(stalls, g_memdup2(&s, sizeof(s)));
	g_mutex_unlock(&lock);
}

void stall_kill(const struct stall_place *place, pid_t pid)
{
	kill(pid, SIGKILL);
	auto_close int pid_fd = (int)syscall(SYS_pidfd_open, pid, 0);
	poll(&(struct pollfd){.fd = pid_fd, .events = POLLIN}, 1, DYING_MS);
	bool has_died = waitpid(pid, NULL, WNOHANG) != 0;
	/* A process that waits for FUSE does not die until the mount answers, but its memory can be
	 * freed. */
	if (!has_died)
		syscall(SYS_process_mrelease, pid_fd, 0);
	if (place || !has_died)
		stall_add(place, has_died ? 0 : pid);
}

unsigned stall_count(void)
{
	unsigned n = 0;
	g_mutex_lock(&lock);
	for (const GSList *link = stalls; link; link = link->next)
		n += ((struct stall *)link->data)->pid != 0;
	g_mutex_unlock(&lock);
	return n;
}

void stall_end_all(void)
{
	g_mutex_lock(&lock);
	for (const GSList *link = stalls; link; link = link->next)
		if (((struct stall *)link->data)->pid)
			kill(((struct stall *)link->data)->pid, SIGKILL);
	g_mutex_unlock(&lock);
}

uint64_t *stall_pulse_ns(void)
{
	return &pulse_ns;
}

void stall_beat(void)
{
	__atomic_store_n(&pulse_ns, clock_ns(CLOCK_MONOTONIC), __ATOMIC_RELAXED);
}

/* Returns whether the process is asleep and has not run since its CPU time was *cpu_ns, which is
 * updated. */
static bool has_slept(pid_t pid, uint64_t *cpu_ns)
{
	clockid_t clock;
	uint64_t before_ns = *cpu_ns;
	*cpu_ns = clock_getcpuclockid(pid, &clock) == 0 ? clock_ns(clock) : 0;
	if (*cpu_ns != before_ns)
		return false;
	g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
	g_autofree char *status = NULL;
	file_read(AT_FDCWD, path, MAX_PROC_TEXT_BYTES, &status, NULL);
	return !status || strstr(status, "\nState:\tS") || strstr(status, "\nState:\tD");
}

int stall_await(const struct stall_wait *wait)
{
	struct pollfd fds[] = {{.fd = wait->cancel_fd, .events = POLLIN},
			       {.fd = wait->fd, .events = POLLIN}};
	uint64_t cpu_ns = 0, slept_ns = 0;
	/* Count the polls instead of reading the clock: the daemon may have been frozen along with
	 * its helper. */
	for (uint64_t waited_ns = 0; waited_ns < wait->limit_ns; waited_ns += LOOK_GAP_NS) {
		if (!slept_ns)
			stall_beat();
		int n = TEMP_FAILURE_RETRY(
			poll(fds, G_N_ELEMENTS(fds), LOOK_GAP_NS / NSEC_PER_MSEC));
		if (n != 0)
			return n < 0 ? -errno : fds[0].revents ? -ECANCELED : 0;
		bool is_stuck = wait->has_deadline && has_slept(wait->pid, &cpu_ns);
		slept_ns = is_stuck ? slept_ns + LOOK_GAP_NS : 0;
		if (slept_ns >= STALL_DEADLINE_NS)
			return -ETIMEDOUT;
	}
	return -ETIME;
}
