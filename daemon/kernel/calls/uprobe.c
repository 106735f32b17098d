#include "kernel/calls/uprobe.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/os/file.h"

#define TYPE_PATH "/sys/bus/event_source/devices/uprobe/type"
#define SEMAPHORE_SHIFT 32

static int open_event(const struct uprobe_place *place, pid_t tid, bool waits_for_exec)
{
	g_autofree char *type = NULL;
	int r = file_read(AT_FDCWD, TYPE_PATH, 32, &type, NULL);
	if (r < 0)
		return r;
	/* The file is named by its descriptor, since it may have been deleted or be in another
	 * mount namespace. */
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", place->fd);
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = (uint32_t)strtoul(type, NULL, 10),
		.config = place->semaphore << SEMAPHORE_SHIFT,
		.uprobe_path = (uintptr_t)path,
		.probe_offset = place->offset,
		/* The BPF program runs even so, and context switches have no event to schedule. */
		.disabled = 1,
		.enable_on_exec = waits_for_exec,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int uprobe_open(const struct uprobe_place *place, pid_t tid)
{
	return open_event(place, tid, false);
}

static gpointer open_for_own_thread(gpointer place)
{
	return GINT_TO_POINTER(open_event(place, 0, true));
}

/* A guard must set no breakpoint, even if the daemon maps the file itself. So it is opened for a
 * short-lived thread, with enable_on_exec: the kernel sets no breakpoint for an event that is
 * waiting for an exec, and later none for a thread that has exited. */
int uprobe_open_guard(const struct uprobe_place *place)
{
	return GPOINTER_TO_INT(
		g_thread_join(g_thread_new("guard", open_for_own_thread, (gpointer)place)));
}
