#include "base/os/time_namespace.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/failure.h"
#include "base/os/file.h"

/* A line is "CLOCK SECONDS NANOSECONDS", and only the seconds can be negative. */
static bool parse_offset(const char *text, const char *clock, int64_t *ret_ns)
{
	const char *line = strstr(text, clock);
	if (!line)
		return false;
	char *after_seconds, *end;
	int64_t seconds = strtoll(line + strlen(clock), &after_seconds, 10);
	int64_t nanoseconds = strtoll(after_seconds, &end, 10);
	*ret_ns = (int64_t)((uint64_t)seconds * NSEC_PER_SEC + (uint64_t)nanoseconds);
	return end > after_seconds && *end == '\n';
}

int time_namespace_parse(const char *text, struct clock_offsets *ret)
{
	struct clock_offsets offsets;
	if (!parse_offset(text, "monotonic", &offsets.monotonic_ns) ||
	    !parse_offset(text, "boottime", &offsets.boottime_ns))
		return -EBADMSG;
	*ret = offsets;
	return 0;
}

int time_namespace_of_children(int proc_fd, struct clock_offsets *ret)
{
	g_autofree char *text = NULL;
	int r = file_read(proc_fd, "timens_offsets", 4096, &text, NULL);
	return r < 0 ? r : time_namespace_parse(text, ret);
}

int time_namespace_of_process(int proc_fd, struct clock_offsets *ret)
{
	struct stat own, children;
	if (fstatat(proc_fd, "ns/time", &own, 0) < 0 ||
	    fstatat(proc_fd, "ns/time_for_children", &children, 0) < 0)
		return -errno;
	return own.st_ino == children.st_ino ? time_namespace_of_children(proc_fd, ret) : -EXDEV;
}

int time_namespace_use_host_clocks(char **ret_error)
{
	auto_close int proc_fd = open("/proc/self", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (proc_fd < 0)
		return fail_with(ret_error, errno, "Cannot open /proc/self: %s. Mount /proc.",
				 g_strerror(errno));
	struct clock_offsets offsets = {0};
	int r = time_namespace_of_process(proc_fd, &offsets);
	/* This happens only on older kernels: those after 6.1 move a process into the new namespace
	 * at exec. */
	if (r == -EXDEV)
		return fail_with(
			ret_error, -r,
			"This process has made a time namespace without entering it, so the "
			"kernel lets it start no threads. Add --fork to unshare --time.");
	if (r < 0 && r != -ENOENT)
		return fail_with(
			ret_error, -r,
			"Cannot read the offsets of this time namespace, without which every "
			"time would be wrong (/proc/self/timens_offsets: %s).",
			g_strerror(-r));
	clock_set_offsets(offsets);
	return 0;
}
