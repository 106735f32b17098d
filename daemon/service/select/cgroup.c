#include "service/select/cgroup.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/os/own_container.h"

const char *cgroup_mount(void)
{
	return own_container_cgroup_mount();
}

bool cgroup_path_within(const char *path, const char *top)
{
	size_t length = g_str_equal(top, "/") ? 0 : strlen(top);
	return strncmp(path, top, length) == 0 && (path[length] == '/' || !path[length]);
}

/* Reads the number after `key` in a file of "key value" lines. Returns false once the cgroup has
 * been removed. */
static bool read_field(int fd, const char *key, uint64_t *ret)
{
	char text[256];
	ssize_t n = pread(fd, text, sizeof(text) - 1, 0);
	text[MAX(n, 0)] = '\0';
	const char *field = strstr(text, key);
	if (field)
		*ret = g_ascii_strtoull(field + strlen(key), NULL, 10);
	return field;
}

static int read_once(const char *path, uint64_t id, const char *file, const char *key,
		     uint64_t *ret)
{
	g_autofree char *folder = g_strconcat(cgroup_mount(), path, NULL);
	auto_close int dir_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat st;
	if (dir_fd < 0 || fstat(dir_fd, &st) < 0)
		return errno == ENODEV ? -ENOENT : -errno;
	if (st.st_ino != id)
		return -ENOENT;
	auto_close int fd = openat(dir_fd, file, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return errno == ENODEV ? -ENOENT : -errno;
	return read_field(fd, key, ret) ? 0 : -ENOENT;
}

int cgroup_read_populated(const char *path, uint64_t id, bool *ret)
{
	uint64_t populated = 0;
	int r = read_once(path, id, "cgroup.events", "populated ", &populated);
	if (r == 0)
		*ret = populated;
	return r;
}

int cgroup_read_usage(const char *path, uint64_t id, uint64_t *ret_ns)
{
	uint64_t usage_us = 0;
	int r = read_once(path, id, "cpu.stat", "usage_usec ", &usage_us);
	if (r == 0)
		*ret_ns = usage_us * NSEC_PER_USEC;
	return r;
}

static void detach(struct cgroup *c)
{
	c->source = sd_event_source_disable_unref(c->source);
	close_fd(&c->stat_fd);
	close_fd(&c->events_fd);
	c->id = c->usage_ns = 0;
	c->populated = false;
}

static int on_event(sd_event_source *source, int fd, uint32_t events, void *cgroup)
{
	struct cgroup *c = cgroup;
	c->on_change(c->context);
	return 0;
}

static void attach(struct cgroup *c)
{
	auto_close int fd = open(c->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat st;
	if (fd < 0 || fstat(fd, &st) < 0)
		return;
	c->id = st.st_ino;
	c->stat_fd = openat(fd, "cpu.stat", O_RDONLY | O_CLOEXEC);
	c->events_fd = openat(fd, "cgroup.events", O_RDONLY | O_CLOEXEC);
	if (c->events_fd >= 0)
		sd_event_add_io(c->event, &c->source, c->events_fd, EPOLLPRI, on_event, c);
}

static bool read_state(struct cgroup *c, bool with_events)
{
	/* The root cgroup has no cgroup.events, and is never empty. */
	uint64_t usage_us, populated = c->events_fd < 0 || c->populated;
	if ((with_events && c->events_fd >= 0 &&
	     !read_field(c->events_fd, "populated ", &populated)) ||
	    !read_field(c->stat_fd, "usage_usec ", &usage_us)) {
		detach(c);
		return false;
	}
	uint64_t usage_ns = MAX(usage_us * NSEC_PER_USEC, c->usage_ns);
	c->populated = populated;
	c->cpu_ns += usage_ns - c->usage_ns;
	c->usage_ns = usage_ns;
	c->sampled_ns = 0;
	return true;
}

static void give_up_reading(struct cgroup *c)
{
	c->cpu_ns += c->sampled_ns;
	c->sampled_ns = 0;
}

static void update(struct cgroup *c, bool with_events)
{
	if (c->id && read_state(c, with_events))
		return;
	give_up_reading(c);
	attach(c);
	if (c->id)
		read_state(c, true);
}

void cgroup_refresh(struct cgroup *c)
{
	update(c, true);
}

uint64_t cgroup_take_cpu_ns(struct cgroup *c)
{
	update(c, false);
	uint64_t cpu_ns = c->cpu_ns;
	c->cpu_ns = 0;
	return cpu_ns;
}

struct cgroup *cgroup_new(sd_event *event, const char *folder, done_fn *on_change, void *context)
{
	struct cgroup *c = g_new(struct cgroup, 1);
	*c = (struct cgroup){.folder = g_strdup(folder),
			     .stat_fd = -1,
			     .events_fd = -1,
			     .event = event,
			     .on_change = on_change,
			     .context = context};
	cgroup_take_cpu_ns(c);
	return c;
}

void cgroup_free(struct cgroup *c)
{
	if (!c)
		return;
	detach(c);
	g_free(c->folder);
	g_free(c);
}
