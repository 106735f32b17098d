#include "kernel/cpu/cpus.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

GArray *cpus_parse(const char *list)
{
	GArray *cpus = g_array_new(FALSE, FALSE, sizeof(int));
	for (char *at = (char *)list; g_ascii_isdigit(*at); at += *at == ',') {
		int first = (int)strtol(at, &at, 10);
		int last = *at == '-' ? (int)strtol(at + 1, &at, 10) : first;
		for (int cpu = first; cpu <= last; cpu++)
			g_array_append_val(cpus, cpu);
	}
	return cpus;
}

int cpus_refresh(struct cpus *c)
{
	if (c->fd < 0)
		c->fd = open("/sys/devices/system/cpu/online", O_RDONLY | O_CLOEXEC);
	char list[4096];
	ssize_t n = c->fd < 0 ? -1 : pread(c->fd, list, sizeof(list) - 1, 0);
	if (n < 0)
		return -errno;
	list[n] = '\0';
	if (g_strcmp0(list, c->list) == 0)
		return 0;

	g_free(c->list);
	c->list = g_strdup(list);
	g_clear_pointer(&c->online, g_array_unref);
	c->online = cpus_parse(list);
	return 1;
}

void cpus_clear(struct cpus *c)
{
	close_fd(&c->fd);
	g_clear_pointer(&c->list, g_free);
	g_clear_pointer(&c->online, g_array_unref);
}

int cpus_open_event(struct perf_event_attr *attr, int cpu)
{
	attr->size = sizeof(*attr);
	int fd = (int)syscall(SYS_perf_event_open, attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}
